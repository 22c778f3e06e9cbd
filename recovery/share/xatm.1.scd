xatm(1)

# NAME

xatm - all-or-nothing transactions across MySQL, MariaDB and PostgreSQL

# SYNOPSIS

*xatm* [*--config* _FILE_] _COMMAND_ [_OPTION_...]

# DESCRIPTION

Runs a job's global transactions, and shows and finishes those that a crash left
behind. With a local log, run it on the job's host, as the job's user. When
something is wrong, begin with *xatm status*.

Never delete the log, and never finish one of xatm's branches in SQL.

# OPTIONS

*--config* _FILE_
	The job's settings. The default is *$XATM_CONFIG*, or else _./xatm.toml_.

*-h*, *--help*
	Describe xatm, or the command before it.

*--version*
	Print the release.

# COMMANDS

*exec* *--on* _NAME_ _SQL_ [*--value* _TEXT_ | *--null*]... [*--expect* _N_]... [(*--into* _NAME_ _FILE_ | *--put* _NAME_ _FILE_ _SOURCE_) [*--replace*]]... [*--json*] [*--label* _TEXT_] [*--isolation* _LEVEL_] [*--once* _KEY_] [*--timeout* _TIME_]
	Run SQL, or @_FILE_, on each named resource in order, as one transaction.
	*status* shows the label. _LEVEL_ is read_committed, repeatable_read,
	serializable or strict. Work under a _KEY_ that is already done is not run
	again. It is rolled back unless decided within _TIME_, such as 5s. Values and
	the expected count of rows belong to the *--on* before them. On a file://
	resource, *--into* writes its rows as CSV, and *--put* a copy of _SOURCE_.

*batch* *--run* _NAME_ (*--csv* _FILE_ [*--decimal-mark* _MARK_] [*--date-order* _ORDER_] | *--from* _NAME_ _TABLE_ [*--where* _SQL_] [*--delete*]) (*--into* _NAME_ _TABLE_ | *--on* _NAME_ _SQL_ [*--with* _A,B_ | *--value* _TEXT_ | *--null*]... [*--expect* _N_])... [*--chunk-size* _N_] [*--workers* _N_] [*--max-set-aside* _N_] [*--rejects* _FILE_] [*--dry-run*] [*--json*] [*--label* _TEXT_] [*--isolation* _LEVEL_] [*--timeout* _TIME_]
	Apply each row of a CSV file or a table exactly once: insert it into tables,
	or run SQL with its columns. After a crash, run it again under the same name.
	Copies that run at once share the work. A row written to the rejects is
	closed in this run; correct it, and run that file under a new name. _MARK_ is
	point or comma, and _ORDER_ is dmy or mdy.

*status* [*--json* | *--prometheus*] [*--once* _KEY_] [*--watch*]
	List what is under way, unfinished, stuck or parked, whom it blocks, and the
	next command. Changes nothing. With *--once*, also tell whether _KEY_ is done,
	and exit with 1 if not. *--watch* shows it afresh every 2 s.

*serve* [*--listen* _HOST:PORT_] [*--allow-actions*] [*--lock-server* _URL_] [*--tls-cert* _FILE_ *--tls-key* _FILE_] [*--behind-proxy* _URL_]
	Show the job in a browser, and its gauges at /metrics, until SIGTERM or
	SIGINT. It listens on 127.0.0.1:7437, and is read-only without
	*--allow-actions*. The link that it prints holds the access token, which is
	*$XATM_CONSOLE_TOKEN* or else random. Beyond loopback it needs a PEM chain and
	key, or the https:// address of a proxy that provides TLS.

*recover* [*--dry-run* | *--watch* | *--reason* _TEXT_]
	Finish all that the log proves; safe beside running jobs. *--dry-run* only
	prints each step, its evidence and its SQL. *--watch* keeps recovering until
	SIGTERM or SIGINT. With a reason, the recovery goes into the audit trail.

*resolve* _ID_ *--commit* | *--rollback* [*--yes*] [*--reason* _TEXT_]
	Finish one transaction by hand. Refuses a live owner, and a choice that the
	log contradicts. A choice that nothing proves must be confirmed, at the
	terminal or with *--yes*. The reason goes into the audit trail.

*end* _ID_ [*--yes*] [*--reason* _TEXT_]
	Roll back an open transaction that hangs, by ending its sessions, after
	showing which. Its process lives on. Refuses one that has prepared a branch.

*adopt* [*--yes*] [*--reason* _TEXT_]
	Accept a moved or new log, a changed database or a failover, after showing
	what that gives up. Except for a failover, stop the job first.

*move* *--from* _DIR_ [*--yes*] [*--reason* _TEXT_]
	Move the local log in _DIR_ into the resource that _log_ now names, with
	its keys and progress. Stop the job first. After a crash, run it again.

*acknowledge* _ID_ [*--reason* _TEXT_]
	Take a mixed outcome off the status, once the data has been put right.

*retry* _ID_... [*--reason* _TEXT_]
	Have the job try parked work again: a saga, TCC, undo run or message that
	could not finish. The job does so at once, or when it next runs.

*dismiss* _ID_... [*--yes*] [*--reason* _TEXT_]
	Have the job give parked work up, after showing what that leaves behind.

*prune* [*--older-than* _TIME_] [*--run* _NAME_] [*--yes*] [*--reason* _TEXT_]
	Forget the once keys and finished runs done more than _TIME_ ago, such as 90d,
	or one run by name. Their work can then run again.

*audit* [*--json*]
	List what operators have done.

*check*
	Test settings, grants, versions and the log. Changes nothing.

*lock* *--server* _URL_ [*--ttl* _TIME_] [*--wait* _TIME_] [*--max-hold* _TIME_] _KEY_ \-- _COMMAND_...
	Wait for a lock on etcd[s]://, redis[s]:// or redlock[s]:// servers, and run
	_COMMAND_ under it, with the fencing token in *$XATM_LOCK_TOKEN*. The times
	default to 10s, 1h and 1d, and _URL_ to *$XATM_LOCK_SERVER*. The exit status
	is the command's, or 1 if the lock was not taken, or 3 if it was lost and the
	command stopped.

*locks* *--server* _URL_ [*--json*]
	List the locks that are held.

*unlock* *--server* _URL_ _KEY_ [*--yes*]
	Break a lock, after showing who holds it, and wait until it has ended.

# EXIT STATUS

*0*
	Done everywhere; for *status*, clean.

*1*
	Rolled back, or not begun.

*2*
	Wrong usage or configuration.

*3*
	Unfinished. Recover, and do not repeat the work. For *status*, also work that
	is stuck.

*4*
	A person must decide.

# FILES

_LOG_/data.mdb
	The decision log, in the directory that the setting *log* names.

_LOG_/rescue
	Choices made with *resolve* that no trusted log has taken in yet.

/etc/xatm/_JOB_.toml, /etc/xatm/_JOB_.env
	The settings and environment of the unit xatm-recover@_JOB_.service, which
	runs *recover --watch* as the user _JOB_.

_PREFIX_/share/xatm/alerts.yml
	Alert rules for Prometheus.

# SEE ALSO

The manual, in _share/doc/xatm_ under the installation's prefix. Start with
_README.md_, or with _operations/runbook.md_ if something is wrong.
