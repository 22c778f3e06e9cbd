CREATE TABLE public.effect (
    what character varying(64) NOT NULL
);
CREATE TABLE public.xatm_anchor (
    name character varying(32) NOT NULL,
    format integer NOT NULL,
    log_id character varying(16) NOT NULL,
    database_id character varying(16) NOT NULL,
    epoch bigint NOT NULL,
    writes bigint NOT NULL
);
CREATE TABLE public.xatm_ticket (
    unused integer NOT NULL
)
WITH (vacuum_truncate=off);
INSERT INTO public.xatm_anchor VALUES ('sample', 1, 'xsgqkv6l', 'q2h8da6x', 1, 6);
ALTER TABLE ONLY public.xatm_anchor
    ADD CONSTRAINT xatm_anchor_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.xatm_ticket
    ADD CONSTRAINT xatm_ticket_pkey PRIMARY KEY (unused);
