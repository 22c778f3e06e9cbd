CREATE FUNCTION public.xatm_capture_e15cf40afadb68d7() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    SET lc_monetary TO 'C'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    AS $$DECLARE was json := to_json(OLD); is_now json := to_json(NEW); row_key bytea := convert_to(json_build_array(E'item'::text, COALESCE(was, is_now) -> E'id')::text, 'UTF8'); BEGIN INSERT INTO public.xatm_outbox (owner, id, topic, payload, msg_key) VALUES ('sample/sample', gen_random_uuid()::text, 'ledger', convert_to(json_build_object('table', E'item'::text, 'op', lower(TG_OP), 'old', was, 'new', is_now)::text, 'UTF8'), CASE WHEN length(row_key) > 255 THEN convert_to(encode(sha256(row_key), 'hex'), 'UTF8') ELSE row_key END); RETURN NULL; END$$;
CREATE FUNCTION public.xatm_capture_e15cf40afadb68d7_truncate() RETURNS trigger
    LANGUAGE plpgsql
    AS $$BEGIN IF EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = TG_RELID AND tgname = 'xatm_capture_e15cf40afadb68d7') THEN RAISE 'xatm captures the changes of %, and TRUNCATE would post none: use DELETE, or call stop_capture()', TG_TABLE_NAME; END IF; RETURN NULL; END$$;
CREATE TABLE public.effect (
    what character varying(64) NOT NULL
);
CREATE TABLE public.item (
    id integer NOT NULL,
    amount integer
);
CREATE TABLE public.xatm_anchor (
    name character varying(32) NOT NULL,
    format integer NOT NULL,
    log_id character varying(16) NOT NULL,
    database_id character varying(16) NOT NULL,
    epoch bigint NOT NULL,
    writes bigint NOT NULL
);
CREATE TABLE public.xatm_format (
    part character varying(32) NOT NULL,
    format integer NOT NULL
);
CREATE TABLE public.xatm_group (
    queue character varying(400) NOT NULL,
    home character varying(64) NOT NULL,
    pruning bigint DEFAULT 0 NOT NULL,
    pruned_ms bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.xatm_inbox (
    queue character varying(400) NOT NULL,
    id character varying(64) NOT NULL,
    sender character varying(64) NOT NULL,
    seq bigint NOT NULL,
    line character varying(64),
    turn bigint NOT NULL,
    due_us bigint,
    attempts bigint DEFAULT 0 NOT NULL,
    lent smallint DEFAULT 0 NOT NULL,
    ended_ms bigint,
    objection smallint NOT NULL,
    given_id bytea NOT NULL,
    msg_key bytea NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.xatm_inbox_key (
    queue character varying(400) NOT NULL,
    line character varying(64) NOT NULL,
    last_turn bigint NOT NULL
);
CREATE TABLE public.xatm_inbox_sender (
    queue character varying(400) NOT NULL,
    sender character varying(64) NOT NULL,
    settled bigint DEFAULT 0 NOT NULL,
    pruned bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.xatm_outbox (
    owner character varying(128) NOT NULL,
    seq bigint DEFAULT ((pg_current_wal_insert_lsn() - '0/0'::pg_lsn))::bigint NOT NULL,
    id character varying(64) NOT NULL,
    topic character varying(255) NOT NULL,
    payload bytea NOT NULL,
    delay_ms bigint DEFAULT 0 NOT NULL,
    tries bigint DEFAULT (pg_control_system()).system_identifier NOT NULL,
    msg_key bytea DEFAULT '\x'::bytea NOT NULL,
    CONSTRAINT xatm_payload_over_limit CHECK ((octet_length(payload) <= 1048576))
);
CREATE TABLE public.xatm_relay (
    owner character varying(128) NOT NULL,
    id character varying(64) NOT NULL,
    seq bigint NOT NULL
);
CREATE TABLE public.xatm_sent (
    sender character varying(400) NOT NULL,
    seq bigint NOT NULL,
    id character varying(64) NOT NULL,
    topic character varying(255) NOT NULL,
    payload bytea,
    due_ms bigint DEFAULT 0 NOT NULL,
    tries bigint DEFAULT 0 NOT NULL,
    msg_key bytea DEFAULT '\x'::bytea NOT NULL
);
CREATE TABLE public.xatm_sent_group (
    sender character varying(400) NOT NULL,
    topic character varying(255) NOT NULL,
    name character varying(100) NOT NULL
);
CREATE TABLE public.xatm_ticket (
    unused integer NOT NULL
)
WITH (vacuum_truncate=off);
CREATE TABLE public.xatm_unconfirmed (
    owner character varying(128) NOT NULL,
    topic character varying(255) NOT NULL,
    seq bigint NOT NULL,
    id character varying(64) NOT NULL,
    msg_key bytea NOT NULL,
    payload bytea NOT NULL
);
INSERT INTO public.item VALUES (7, 3);
INSERT INTO public.xatm_anchor VALUES ('sample', 1, '7sz1w6t3', 'tmaya3m7', 1, 5);
INSERT INTO public.xatm_format VALUES ('inbox', 1);
INSERT INTO public.xatm_format VALUES ('group', 1);
INSERT INTO public.xatm_format VALUES ('outbox', 2);
INSERT INTO public.xatm_format VALUES ('sent', 1);
INSERT INTO public.xatm_group VALUES ('sample/ledger/bank', 'fbb977bb-4921-4750-b2f2-167cd30b6443', 0, 0);
INSERT INTO public.xatm_inbox_sender VALUES ('sample/ledger/bank', '', 0, 0);
INSERT INTO public.xatm_inbox_sender VALUES ('sample/ledger/bank', 'rabbitmq', 0, 0);
INSERT INTO public.xatm_outbox VALUES ('sample/sample', 35291896, '125dd024-29dd-4039-80a8-55fb93ca282c', 'ledger', '\x7b227461626c6522203a20226974656d222c20226f7022203a2022757064617465222c20226f6c6422203a207b226964223a372c22616d6f756e74223a327d2c20226e657722203a207b226964223a372c22616d6f756e74223a337d7d', 0, 7725672250069654642, '\x5b226974656d222c20375d');
INSERT INTO public.xatm_relay VALUES ('sample/sample', '53b1aa3c-edc7-411f-a528-79f30de65507', 1798773358499354);
ALTER TABLE ONLY public.item
    ADD CONSTRAINT item_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.xatm_anchor
    ADD CONSTRAINT xatm_anchor_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.xatm_format
    ADD CONSTRAINT xatm_format_pkey PRIMARY KEY (part);
ALTER TABLE ONLY public.xatm_group
    ADD CONSTRAINT xatm_group_pkey PRIMARY KEY (queue);
ALTER TABLE ONLY public.xatm_inbox_key
    ADD CONSTRAINT xatm_inbox_key_pkey PRIMARY KEY (queue, line);
ALTER TABLE ONLY public.xatm_inbox
    ADD CONSTRAINT xatm_inbox_pkey PRIMARY KEY (queue, id);
ALTER TABLE ONLY public.xatm_inbox_sender
    ADD CONSTRAINT xatm_inbox_sender_pkey PRIMARY KEY (queue, sender);
ALTER TABLE ONLY public.xatm_outbox
    ADD CONSTRAINT xatm_outbox_pkey PRIMARY KEY (owner, seq, id);
ALTER TABLE ONLY public.xatm_relay
    ADD CONSTRAINT xatm_relay_pkey PRIMARY KEY (owner);
ALTER TABLE ONLY public.xatm_sent_group
    ADD CONSTRAINT xatm_sent_group_pkey PRIMARY KEY (sender, topic, name);
ALTER TABLE ONLY public.xatm_sent
    ADD CONSTRAINT xatm_sent_pkey PRIMARY KEY (sender, seq, id);
ALTER TABLE ONLY public.xatm_ticket
    ADD CONSTRAINT xatm_ticket_pkey PRIMARY KEY (unused);
ALTER TABLE ONLY public.xatm_unconfirmed
    ADD CONSTRAINT xatm_unconfirmed_pkey PRIMARY KEY (owner, topic, seq, id);
CREATE UNIQUE INDEX xatm_inbox_due_us ON public.xatm_inbox USING btree (queue, due_us, id) WHERE (due_us IS NOT NULL);
CREATE UNIQUE INDEX xatm_inbox_ended_ms ON public.xatm_inbox USING btree (queue, ended_ms, id) WHERE (ended_ms IS NOT NULL);
CREATE UNIQUE INDEX xatm_inbox_line ON public.xatm_inbox USING btree (queue, line, turn) WHERE (line IS NOT NULL);
CREATE TRIGGER xatm_capture_e15cf40afadb68d7 AFTER INSERT OR DELETE OR UPDATE ON public.item FOR EACH ROW EXECUTE FUNCTION public.xatm_capture_e15cf40afadb68d7();
ALTER TABLE public.item ENABLE ALWAYS TRIGGER xatm_capture_e15cf40afadb68d7;
CREATE TRIGGER xatm_capture_e15cf40afadb68d7_truncate BEFORE TRUNCATE ON public.item FOR EACH STATEMENT EXECUTE FUNCTION public.xatm_capture_e15cf40afadb68d7_truncate();
ALTER TABLE public.item ENABLE ALWAYS TRIGGER xatm_capture_e15cf40afadb68d7_truncate;
