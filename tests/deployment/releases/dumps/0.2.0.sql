-- Released: 001.sql 28b161c0f94c269971579934e5d6280f51ca45be1ecfd3591bc0cc615e6ddd7d
-- Released: 002.sql 4af34f4dbc0bdf017b1ed590f860f67d49cb2e7cd28734386a3a02e184e6c5d9
--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: evenkeel; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA evenkeel;


--
-- Name: _arrival; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._arrival AS (
	lane bytea,
	kind text COLLATE pg_catalog."C",
	group_key text COLLATE pg_catalog."C",
	priority smallint,
	floor bigint,
	is_lone boolean
);


--
-- Name: _batch; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._batch AS (
	leader bigint,
	riders tid[]
);


--
-- Name: _claimer; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._claimer AS (
	claim bigint,
	queue_id integer,
	era integer,
	book bigint,
	kinds text[],
	attempts_allowed integer[],
	kinds_hash bigint,
	pool integer,
	is_partial boolean,
	worker_id bigint,
	call_number bigint,
	lease interval,
	group_slots integer,
	capped boolean,
	needs_floors boolean,
	any_left_ring boolean,
	has_order boolean,
	has_mail boolean,
	is_contended boolean,
	has_more boolean,
	now timestamp with time zone,
	bytes_left bigint,
	resource_ids integer[],
	skipped bytea[],
	asleep bytea[],
	batches jsonb,
	batched_bytes bigint,
	has_alarms boolean
);


--
-- Name: _departure; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._departure AS (
	job_id bigint,
	queue_id integer,
	kinds_hash bigint,
	queue text COLLATE pg_catalog."C",
	group_key text COLLATE pg_catalog."C",
	has_uses boolean,
	started_at timestamp with time zone,
	expected real,
	seconds double precision
);


--
-- Name: _edge_state; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._edge_state AS ENUM (
    'open',
    'succeeded',
    'dead',
    'cancelled',
    'deleted'
);


--
-- Name: _filter; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._filter AS (
	ids bigint[],
	queues text[],
	kinds text[],
	group_keys text[],
	sequence_keys text[],
	states text[],
	created_since timestamp with time zone,
	created_before timestamp with time zone,
	finished_since timestamp with time zone,
	finished_before timestamp with time zone,
	payload_contains jsonb,
	error_contains text,
	parent_id bigint,
	worker_id bigint
);


--
-- Name: _final_state; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._final_state AS ENUM (
    'succeeded',
    'dead',
    'cancelled'
);


--
-- Name: _group_info; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._group_info AS (
	group_key text,
	tier text,
	scheduled bigint,
	ready bigint,
	running bigint,
	oldest_wait_seconds double precision,
	demand bigint,
	lower_bounds text[],
	is_paused boolean,
	snoozed_until timestamp with time zone,
	throttled_until timestamp with time zone,
	concurrency integer,
	concurrency_source text,
	declared_concurrency integer,
	rate jsonb,
	rate_source text,
	declared_rate jsonb,
	weight integer,
	weight_source text,
	declared_weight integer,
	suspended bigint,
	holds jsonb,
	max_waiting integer,
	max_waiting_source text,
	declared_max_waiting integer,
	is_failing boolean
);


--
-- Name: _key_holder; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._key_holder AS (
	id bigint,
	state text,
	queue text,
	kind text
);


--
-- Name: _news; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._news AS ENUM (
    'changed_declaration',
    'left_sequence',
    'changed_tier',
    'joined_sequence'
);


--
-- Name: _queue_streams; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._queue_streams AS (
	queue_name text,
	every bytea[],
	open bytea[]
);


--
-- Name: _rate; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._rate AS (
	claims integer,
	period_seconds double precision,
	burst double precision
);


--
-- Name: _receipt; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._receipt AS (
	kinds_hash bigint,
	group_key text COLLATE pg_catalog."C",
	expected real,
	seconds real,
	ended_at timestamp with time zone
);


--
-- Name: _scope; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._scope AS ENUM (
    'queue',
    'groups',
    'tier',
    'group'
);


--
-- Name: _turn; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._turn AS (
	place tid,
	key text COLLATE pg_catalog."C",
	lane bytea,
	priority smallint,
	floor bigint,
	is_lone boolean,
	lead double precision,
	mean real,
	is_quiet boolean
);


--
-- Name: _use; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._use AS (
	place tid,
	job_id bigint,
	lane bytea,
	group_key text COLLATE pg_catalog."C",
	resource text COLLATE pg_catalog."C",
	key text COLLATE pg_catalog."C",
	cost integer
);


--
-- Name: _abandon_calls(bigint, bigint[]); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._abandon_calls(IN worker_id bigint, IN calls bigint[], OUT done boolean)
    LANGUAGE plpgsql
    AS $$
begin
    commit;
    set transaction isolation level read committed;
    update "evenkeel"._worker w
    set abandoned_call = greatest(w.abandoned_call, (select max(c.number) from unnest(calls) c(number)))
    where w.id = worker_id;
    commit and chain;

    perform "evenkeel"._commit_durably();
    select h.done into done from "evenkeel"._hand_back(worker_id, calls, 'interrupted') h;
    commit;
end $$;


--
-- Name: _absorb_duplicate(evenkeel._key_holder, text, text, text, timestamp with time zone, jsonb, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._absorb_duplicate(holder evenkeel._key_holder, queue text, kind text, payload text, wanted timestamp with time zone, options jsonb, notify boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    moves boolean := false;
    was "evenkeel"._scheduled;
    job "evenkeel"._scheduled;
begin
    if (holder.queue, holder.kind) <> (queue, kind) then
        moves := "evenkeel"._is_served(queue, kind) or not "evenkeel"._is_served(holder.queue, holder.kind);
    end if;
    if not moves and not options ? 'debounce_ms' then
        return;
    end if;

    -- The caller's lock still lets others update the row, which moves it.
    while was.id is null loop
        if holder.state = 'scheduled' then
            delete from "evenkeel"._scheduled j where j.id = holder.id returning j.* into strict was;
        else
            delete from "evenkeel"._ready j where j.ctid = (select r.place from "evenkeel"._ready_row(holder.id) r)
            returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
            into was;
        end if;
    end loop;

    job := was;
    if moves then
        job.queue := queue;
        job.kind := kind;
        -- Its key stays under the name that it had.
        job.options := job.options || jsonb_build_object('aliases', array(
            select jsonb_array_elements_text(job.options -> 'aliases') union select was.kind collate "default"));
    end if;
    if options ? 'debounce_ms' then
        job := "evenkeel"._replace_payload(job, payload);
        job.run_at := "evenkeel"._debounced_run_at(job.created_at, job.run_at, wanted, options);
        job.options := "evenkeel"._debounced_options(job.options, options);
        if was.options ? 'deadline' then
            delete from "evenkeel"._deadline d where d.job_id = job.id;
        end if;
        if job.options ?| '{deadline, deadline_ms}' then
            job.options := ("evenkeel"._set_deadlines(
                clock_timestamp(), array[job.id], array[job.group_key], array[job.run_at], array[job.options]))[1];
        end if;
    end if;
    perform "evenkeel"._requeue_job(was, job, notify);
end $$;


--
-- Name: _account_of(bigint, integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._account_of(book bigint, pool integer, group_key text) RETURNS TABLE(ctid tid, group_key text, has_jobs boolean, lane bytea, kind text, priority smallint, floor bigint, is_lone boolean, vtime double precision, mean real, weight integer, charged_until timestamp with time zone)
    LANGUAGE sql STABLE
    AS $_$
    select a.ctid, a.group_key, a.has_jobs, a.lane, a.kind, a.priority, a.floor, a.is_lone, a.vtime, a.mean, a.weight, a.charged_until
    from "evenkeel"._account a where a.book = $1 and a.group_key = $3 and a.pool = $2 limit 1
$_$;


--
-- Name: _accounts_of(bigint, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._accounts_of(book bigint, keys text[]) RETURNS TABLE(place tid, wake_at timestamp with time zone, has_jobs boolean)
    LANGUAGE sql STABLE
    AS $_$
    select a.* from unnest(keys) k(key), lateral (
        select a.ctid, a.wake_at, a.has_jobs from "evenkeel"._account a where a.book = $1 and a.group_key = k.key offset 0
    ) a
$_$;


--
-- Name: _add_errands(text, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._add_errands(action text, job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    if cardinality(job_ids) > 0 then
        -- Of these two, the later undoes the earlier.
        perform "evenkeel"._drop_errands(job_ids, '{cancel,retry}') where action in ('cancel', 'retry');
        insert into "evenkeel"._errand (job_id, action, due_at, group_key)
        select named.id, action, clock_timestamp(), coalesce((select j.group_key from "evenkeel"._job_row(named.id) j limit 1), '')
        from unnest(job_ids) named(id);
        perform "evenkeel"._notify('poll');
    end if;
end $$;


--
-- Name: _add_rollups(json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._add_rollups(counts json) RETURNS void
    LANGUAGE sql
    AS $$
    with counted as (
        select * from json_to_recordset(counts)
            c(queue text, started bigint, succeeded bigint, failed bigint, waited_micros numeric, longest_wait_micros numeric, late_starts json)
    )
    insert into "evenkeel"._rollup as r (queue, minute, started, succeeded, failed, waited_seconds, longest_wait_seconds, backlog_change)
    select c.queue, date_trunc('minute', statement_timestamp() - make_interval(secs => c.seconds_ago), 'UTC'),
        sum(c.started), sum(c.succeeded), sum(c.failed), sum(c.waited_micros) / 1e6, max(c.longest_wait_micros) / 1e6, sum(c.backlog_change)
    from (
        select c.queue, 0 as seconds_ago, c.started, c.succeeded, c.failed, c.waited_micros, c.longest_wait_micros, 0 as backlog_change from counted c
        union all
        select c.queue, change.seconds_ago, 0, 0, 0, 0, 0, change.jobs
        from counted c, json_each_text(c.late_starts) late(waited, jobs),
            lateral (values (late.waited::int, late.jobs::bigint), (0, -late.jobs::bigint)) change(seconds_ago, jobs)
    ) c
    group by 1, 2 order by 1, 2
    on conflict (queue, minute) do update set
        started = r.started + excluded.started,
        succeeded = r.succeeded + excluded.succeeded,
        failed = r.failed + excluded.failed,
        waited_seconds = r.waited_seconds + excluded.waited_seconds,
        longest_wait_seconds = greatest(r.longest_wait_seconds, excluded.longest_wait_seconds),
        backlog_change = r.backlog_change + excluded.backlog_change
$$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: _queue; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._queue (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    paused boolean DEFAULT false NOT NULL,
    concurrency integer,
    rate evenkeel._rate,
    tiers text[] DEFAULT '{""}'::text[] NOT NULL,
    tier_concurrencies integer[] DEFAULT '{2147483647}'::integer[] NOT NULL,
    tier_rates evenkeel._rate[] DEFAULT '{NULL}'::evenkeel._rate[] NOT NULL,
    tier_weights integer[] DEFAULT '{1}'::integer[] NOT NULL,
    has_groups boolean DEFAULT false NOT NULL,
    all_capped boolean DEFAULT false NOT NULL,
    is_resource boolean GENERATED ALWAYS AS (starts_with(name, chr(1))) STORED,
    spare_pool integer DEFAULT '-1'::integer NOT NULL,
    closed_pools integer[],
    era integer DEFAULT 0 NOT NULL,
    book bigint GENERATED ALWAYS AS ((((id)::bigint << 32) | (era)::bigint)) STORED,
    era_began_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    era_lasts_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    first_era integer DEFAULT 0 NOT NULL,
    mail_xids xid8[],
    mail_server_started_at timestamp with time zone,
    is_removed boolean DEFAULT false NOT NULL
);


--
-- Name: _admit(evenkeel._queue, text[], timestamp with time zone, bigint, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._admit(q evenkeel._queue, keys text[], now timestamp with time zone, worker_id bigint DEFAULT NULL::bigint, group_slots integer DEFAULT NULL::integer, OUT rooms integer[], OUT concurrencies integer[], OUT running integer[], OUT rates evenkeel._rate[], OUT spent double precision[], OUT paused boolean[], OUT snoozed_untils timestamp with time zone[], OUT throttled_untils timestamp with time zone[], OUT held_untils timestamp with time zone[], OUT weights integer[], OUT on_worker integer[], OUT slow_keys text[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    size int[] := array[cardinality(keys)];
    -- Jobs without a group have no limit.
    ungrouped int := array_position(keys, '');
    counts jsonb;
    has_snoozes boolean;
    on_hold text[];
    is_stopped boolean := false;
begin
    if q.has_groups or cardinality(q.tiers) > 1 then
        select array_agg(coalesce((k.own).concurrency, q.tier_concurrencies[k.tier])), array_agg((k.own).paused),
            array_agg("evenkeel"._unless_unlimited(coalesce((k.own).rate, q.tier_rates[k.tier]))), array_agg(coalesce((k.own).weight, q.tier_weights[k.tier]))
        into concurrencies, paused, rates, weights
        from (
            select case when q.has_groups then (select own from "evenkeel"._own_limits(q.id, k.key) own) end as own,
                coalesce(case when cardinality(q.tiers) > 1 then array_position(q.tiers, (
                    select m.tier from "evenkeel"._tier_member m where m.group_key = k.key)) end, 1) as tier
            from unnest(keys) k(key) offset 0
        ) k;
    else
        concurrencies := array_fill(q.tier_concurrencies[1], size);
        if q.tier_weights[1] > 1 or (q.tier_rates[1]).claims is not null then
            select array_fill(q.tier_rates[1], size), array_fill(q.tier_weights[1], size) into rates, weights;
        end if;
    end if;
    if ungrouped is not null then
        concurrencies[ungrouped] := 2147483647;
        rates := case when rates is not null then rates[:ungrouped - 1] || null::"evenkeel"._rate || rates[ungrouped + 1:] end;
    end if;

    -- One pass for all the keys costs far less than a probe for each.
    if q.is_resource then
        select jsonb_object_agg(h.key, array[h.cost, 0]), exists (select from "evenkeel"._snooze s where s.queue_id = q.id),
            q.paused or not "evenkeel"._is_defined(q.id)
        into counts, has_snoozes, is_stopped
        from (
            select h.key, least(sum(h.cost), 2147483647) as cost from "evenkeel"._holding h
            where h.key = any(keys) and h.resource_id = q.id group by h.key
        ) h;
    else
        select jsonb_object_agg(r.group_key, r.jobs), exists (select from "evenkeel"._snooze s where s.queue_id = q.id),
            array_agg(r.group_key) filter (where r.since < now - "evenkeel"._slow_after()),
            nullif(array(select h.group_key from "evenkeel"._hold h where h.group_key = any(keys)), '{}')
        into counts, has_snoozes, slow_keys, on_hold
        from (
            select r.group_key, array[count(*), count(*) filter (where r.worker_id = worker_id)] as jobs, min(r.started_at) as since
            from "evenkeel"._running r where r.group_key = any(array_remove(keys, '')) and r.queue_id = q.id and r.era >= q.first_era group by r.group_key
        ) r;
    end if;

    rates := case when array_remove(rates, null) <> '{}' then rates end;
    if rates is not null then
        select array_agg("evenkeel"._spent(k.rate, b.spent, b.spent_at, now)),
            array_agg(nullif(greatest("evenkeel"._next_claim_at(k.rate, b.spent, b.spent_at), now), now))
        into spent, throttled_untils
        from (select unnest(keys) as key, unnest(rates) as rate) k
        left join lateral (select * from "evenkeel"._bucket b where b.group_key = k.key and b.queue_id = q.id limit 1) b on true;
    end if;
    if has_snoozes then
        -- The snooze of a whole resource has the key ''.
        snoozed_untils := array(
            select (
                select max(s.until) filter (where s.until > now) from unnest(array[k.key, case when q.is_resource then '' end]) snoozed(key),
                    lateral (select s.until from "evenkeel"._snooze s where s.queue_id = q.id and s.group_key = snoozed.key offset 0) s)
            from unnest(keys) k(key));
    end if;

    if counts is null and rates is null and on_hold is null and group_slots is null and 0 < all(concurrencies)
        and (is_stopped or has_snoozes or true = any(paused)) is not true
    then
        rooms := concurrencies;
        return;
    end if;
    select array_agg(least("evenkeel"._room(k.concurrency, k.running, k.rate, k.spent, k.held_until),
            case when k.key <> '' and group_slots is not null then greatest(group_slots - k.on_worker, 0) end)),
        array_agg(k.running), array_agg(k.on_worker), array_agg(k.held_until)
    into rooms, running, on_worker, held_untils
    from (
        select k.*, coalesce((counts -> k.key -> 0)::int, 0) as running, coalesce((counts -> k.key -> 1)::int, 0) as on_worker,
            case when is_stopped or k.paused or k.concurrency = 0 then 'infinity'
                -- A release wakes the group, but cannot in a queue that it does not yet see.
                when k.key = any(on_hold) then now + interval '1 minute'
                else greatest(k.snoozed_until, k.throttled_until) end as held_until
        from (
            select unnest(keys) as key, unnest(concurrencies) as concurrency, unnest(rates) as rate, unnest(spent) as spent,
                unnest(paused) as paused, unnest(snoozed_untils) as snoozed_until, unnest(throttled_untils) as throttled_until
        ) k offset 0
    ) k;
end $$;


--
-- Name: _admit_queue(evenkeel._queue, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._admit_queue(q evenkeel._queue, now timestamp with time zone, OUT room integer, OUT running integer, OUT all_capped boolean, OUT spent double precision, OUT rate_room integer, OUT throttled_until timestamp with time zone) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
begin
    if q.all_capped then
        select count(*) into running
        from (select from "evenkeel"._running r where r.queue_id = q.id and r.capped and r.era >= q.first_era order by r.expires_at) r;
    elsif q.concurrency is not null then
        -- This reads the running jobs of every queue, and lasts until those that began before the cap have ended.
        select count(*), bool_and(r.capped) is not false into running, all_capped from "evenkeel"._running r where r.queue_id = q.id and r.era is not null;
    end if;
    if (q.rate).claims is not null then
        select "evenkeel"._spent(q.rate, b.spent, b.spent_at, now), nullif(greatest("evenkeel"._next_claim_at(q.rate, b.spent, b.spent_at), now), now)
        into spent, throttled_until from (select) one left join "evenkeel"._bucket b on b.queue_id = q.id and b.group_key = '';
        rate_room := "evenkeel"._room(null, null, q.rate, spent, throttled_until);
    end if;
    room := "evenkeel"._room(
        coalesce(q.concurrency, 2147483647), coalesce(running, 0), q.rate, spent, case when q.paused then 'infinity' else throttled_until end);
end $$;


--
-- Name: _admit_riders(bigint, jsonb, tid[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._admit_riders(leader bigint, uses jsonb, INOUT riders tid[], now timestamp with time zone) RETURNS tid[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    fitting int;
begin
    with keys as materialized (
        select * from "evenkeel"._read_use_rooms(uses, now)
    ), costs as materialized (
        select p.rank, j.id, k.resource_id, k.key, k.rate, k.spent, u.cost,
            u.cost > k.cost + greatest(k.concurrency - k.running - k.granted, 0) or ((k.rate).claims is not null and
                sum(u.cost) over (partition by k.resource_id, k.key order by p.rank) > "evenkeel"._room(null, null, k.rate, k.spent, k.throttled_until)
            ) as is_refused
        from unnest(riders) with ordinality p(place, rank), lateral (select j.id, j.options from "evenkeel"._ready j where j.ctid = p.place offset 0) j,
            jsonb_to_recordset(j.options -> 'uses') u(resource text, key text, cost int), keys k
        where k.resource = u.resource and k.key = u.key
    ), admitted as materialized (
        select c.* from costs c where (c.rank >= (select min(refused.rank) from costs refused where refused.is_refused)) is not true
    ), by_key as materialized (
        select a.resource_id, a.key, a.rate, a.spent, least(sum(a.cost), 2147483647)::int as total, max(a.cost) as largest, max(a.rank) as riders
        from admitted a group by 1, 2, 3, 4
    ), held as (
        insert into "evenkeel"._holding (job_id, resource_id, key, cost, lane, since, settled)
        select a.id, a.resource_id, a.key, 0, '', now, a.cost from admitted a
    ), grown as (
        update "evenkeel"._holding h set cost = k.largest, settled = h.cost from by_key k
        where h.job_id = any(array[leader]) and h.resource_id + 0 = k.resource_id and h.key || '' = k.key and h.cost < k.largest
    )
    select coalesce(max(k.riders), 0) into fitting from (
        select k.riders, case when (k.rate).claims is not null then "evenkeel"._charge_buckets(k.resource_id, array[k.key], array[k.rate], array[k.spent], array[k.total], now) end
        from by_key k offset 0
    ) k;
    riders := riders[:fitting];
end $$;


--
-- Name: _admit_uses(evenkeel._claimer, tid[], text[], integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._admit_uses(INOUT claimer evenkeel._claimer, INOUT picks tid[], group_keys text[], weights integer[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    uses "evenkeel"._use[];
    wanted jsonb;
    resource record;
    ids jsonb := '{}';
    rules record;
    chosen record;
    joining "evenkeel"._waiter[];
begin
    uses := array(
        select (j.ctid, j.id, j.lane, j.group_key, j.use ->> 'resource', j.use ->> 'key', (j.use -> 'cost')::int)::"evenkeel"._use
        from unnest(picks) p(place), lateral (
            select j.ctid, j.id, j.lane, j.group_key, jsonb_array_elements(j.options -> 'uses') as use from "evenkeel"._ready j where j.ctid = p.place
        ) j);
    for resource in
        select r.*, "evenkeel"._try_queue_id("evenkeel"._resource_row_name(r.name)) as id
        from (
            select k.resource as name, jsonb_agg(k) as keys
            from (select u.resource, u.key, least(sum(u.cost), 2147483647) as cost from unnest(uses) u group by 1, 2) k group by 1
        ) r order by id
    loop
        claimer := "evenkeel"._lock_resource(claimer, resource.id);
        if resource.id = any(claimer.resource_ids) then
            ids := ids || jsonb_build_object(resource.name, resource.id);
            wanted := coalesce(wanted, '[]') || resource.keys;
        else
            claimer.skipped := claimer.skipped || array(select distinct u.lane from unnest(uses) u where u.resource = resource.name);
        end if;
    end loop;

    claimer.now := clock_timestamp();
    select bool_and(k.cost <= k.room and k.granted = 0 and not k.has_line) as all_fit, bool_or((k.rate).claims is not null) as have_rates,
        jsonb_object_agg(k.resource || chr(1) || k.key, k.place) as places, array_agg(k.room - k.granted) as free, array_agg(k.has_line) as has_line,
        array_agg(k.most_cost) as most_costs, array_agg(k.held_until is not null) as are_held, array_agg(k.rate) as rates, array_agg(k.spent) as spent
    into rules from (select k.*, row_number() over () as place from "evenkeel"._read_use_rooms(wanted, claimer.now) k) k;
    if rules.all_fit is not true or claimer.skipped <> '{}' then
        chosen := "evenkeel"._choose_users(claimer, picks, uses, ids, rules, group_keys, weights);
        claimer := chosen.claimer;
        joining := chosen.joining;
        picks := array(select p.place from unnest(picks) p(place) where p.place not in (select unnest(chosen.refused)));
        uses := array(select u from unnest(uses) u where u.place not in (select unnest(chosen.refused)));
    end if;

    insert into "evenkeel"._holding (job_id, resource_id, key, cost, lane, since)
    select u.job_id, (ids -> u.resource)::int, u.key, u.cost, u.lane, claimer.now from unnest(uses) u;
    if rules.have_rates then
        perform "evenkeel"._charge_buckets((ids -> k.resource)::int, array_agg(k.key), array_agg(rules.rates[k.place]), array_agg(rules.spent[k.place]), array_agg(k.cost), claimer.now)
        from (
            select u.resource, u.key, sum(u.cost)::int as cost, (rules.places -> (u.resource || chr(1) || u.key))::int as place from unnest(uses) u group by 1, 2
        ) k group by k.resource;
    end if;
    -- Last, or the lines would be granted the room that these jobs have just taken.
    if joining is not null then
        claimer.has_mail := "evenkeel"._join_lines(claimer.queue_id, joining) or claimer.has_mail;
    end if;
end $$;


--
-- Name: _advance_ids(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._advance_ids() RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    perform "evenkeel"._advance_sequence(pg_get_serial_sequence('"evenkeel"._queue', 'id'), (select max(q.id) from "evenkeel"._queue q));
    return "evenkeel"._advance_sequence('"evenkeel"._job_id', (select j.id from "evenkeel"._job j order by j.id desc limit 1));
end $$;


--
-- Name: _advance_sequence(regclass, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._advance_sequence(sequence regclass, highest bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    leap constant bigint := 5000000;
begin
    if highest is null or highest <= pg_sequence_last_value(sequence) then
        return false;
    end if;
    perform pg_advisory_xact_lock("evenkeel".lock_class(), -3);
    if highest - nextval(sequence) > leap then
        perform setval(sequence, highest);
    end if;
    while nextval(sequence) < highest loop
    end loop;
    return true;
end $$;


--
-- Name: _advance_sequences(text, bytea[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._advance_sequences(queue text, sequences bytea[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
begin
    with heads as materialized (
        select s.sequence, j.place,
            exists (select from "evenkeel"._ready r where r.ctid = j.place for update skip locked) as is_ours
        from unnest(sequences) s(sequence), "evenkeel"._sequence_head(s.sequence) head, "evenkeel"._ready_row(head.job_id) j
        where substr(j.lane, 1, 8) = "evenkeel"._behind_stream("evenkeel"._stream(queue, j.kind))
    ), advanced as (
        update "evenkeel"._ready j set lane = "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, false, j.options)
        where j.ctid = any(array(select h.place from heads h where h.is_ours))
    )
    -- A job that someone else has locked is left for a later claim.
    insert into "evenkeel"._note (queue, news, sequence)
    select queue, 'joined_sequence', h.sequence from heads h where not h.is_ours;
    return found;
end $$;


--
-- Name: _alert_line(integer, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._alert_line(resource_id integer, key text, told integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._ask_for_recheck(first.queue_id, resource_id, array[key], clock_timestamp(), true)
    from (select (l.waiter).queue_id from "evenkeel"._read_line(resource_id, key, clock_timestamp()) l limit 1) first
    where first.queue_id is distinct from told;
end $$;


--
-- Name: _announce(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._announce(queue text) RETURNS void
    LANGUAGE sql
    AS $$
    select "evenkeel"._notify(E'ready\t' || queue)
$$;


--
-- Name: _announce_due(text, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._announce_due(queue text, run_at timestamp with time zone) RETURNS void
    LANGUAGE sql
    AS $$
    select "evenkeel"._notify(concat_ws(
        E'\t', 'due', queue, greatest(ceil(date_part('epoch', run_at - clock_timestamp()) * 1000), 0)::int))
    where run_at < clock_timestamp() + interval '1 minute'
$$;


--
-- Name: _apply_action(text, bigint[], jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_action(action text, job_ids bigint[], edit jsonb DEFAULT NULL::jsonb) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    began_at timestamptz := clock_timestamp();
    changed bigint[];
begin
    perform "evenkeel"._commit_durably();
    case action
        when 'cancel' then changed := "evenkeel"._cancel_jobs(job_ids);
        when 'retry' then changed := "evenkeel"._retry_jobs(job_ids);
        when 'run_now' then changed := "evenkeel"._run_now(job_ids);
        when 'edit' then changed := "evenkeel"._edit_jobs(job_ids, edit);
        when 'delete' then changed := "evenkeel"._delete_jobs(job_ids);
    end case;
    perform "evenkeel"._run_own_errands(began_at);
    return changed;
end $$;


--
-- Name: _apply_declarations(boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_declarations(has_new_schedules boolean) RETURNS jsonb
    LANGUAGE plpgsql
    AS $_$
declare
    has_lost_schedules boolean;
    changes jsonb;
begin
    with departed as (
        delete from "evenkeel"._declarer d where d.worker_id = any(array(select * from "evenkeel"._departed_declarers()))
        returning d.schedules
    )
    select bool_or(d.schedules <> '[]') into has_lost_schedules from departed d;

    if has_new_schedules or has_lost_schedules then
        perform "evenkeel"._apply_schedules();
    end if;
    if not "evenkeel"._apply_subscriptions() then
        -- A declarer that is no worker counts as departed, and so has the next poll try again.
        insert into "evenkeel"._declarer (worker_id, since, schedules) values (-1, '-infinity', '[]');
    end if;

    changes := "evenkeel"._apply_settings();
    perform "evenkeel"._declare_kinds(jsonb_path_query_array(changes, '$[*] ? (@.scope == "kind").value')::json);
    perform "evenkeel"._pass_on_limits(limited.queue) from (
        select distinct c ->> 'queue' from jsonb_array_elements(changes) c where c ->> 'scope' in ('queue', 'groups', 'tier')
    ) limited(queue);
    return changes;
end $_$;


--
-- Name: _apply_edit(bigint[], jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_edit(job_ids bigint[], edit jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    to_queue text := edit ->> 'queue';
    due_at timestamptz := coalesce((edit ->> 'run_at')::timestamptz, now + make_interval(secs => (edit -> 'delay_seconds')::float8));
    job "evenkeel"._scheduled;
    due bigint[];
begin
    if to_queue is not null then
        perform "evenkeel"._change_sequences_queue(job_ids, to_queue);
        update "evenkeel"._finished j set queue = to_queue where j.id = any(job_ids);
    end if;
    perform "evenkeel"._make_scheduled(array(select r.place from unnest(job_ids) named(id), "evenkeel"._ready_row(named.id) r), null);

    if edit ? 'payload' then
        for job in select * from "evenkeel"._scheduled j where j.id = any(job_ids) loop
            job := "evenkeel"._replace_payload(job, edit ->> 'payload');
            update "evenkeel"._scheduled j set payload = job.payload, options = nullif(job.options, '{}') where j.id = job.id;
        end loop;
    end if;
    with edited as (
        update "evenkeel"._scheduled j set
            priority = coalesce((edit -> 'priority')::smallint, j.priority), queue = coalesce(to_queue, j.queue),
            run_at = case when due_at > now then due_at when due_at <= now then least(j.run_at, now) else j.run_at end,
            options = case when due_at > now then coalesce(j.options, '{}') || '{"delay_cause": "delay"}' else j.options end
        where j.id = any(job_ids) returning j.id, j.queue, j.run_at
    ), announced as materialized (
        select "evenkeel"._announce_due(j.queue, min(j.run_at)) from edited j where j.run_at > now and j.run_at < "evenkeel"._never() group by j.queue
    )
    select array(select j.id from edited j where j.run_at <= now) into due from (select count(*) from announced) announcing;
    perform "evenkeel"._make_ready(due);
end $$;


--
-- Name: _apply_schedules(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_schedules() RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    -- So that a schedule keeps its place while all its workers are down.
    keep_undeclared constant interval := '7 days';
begin
    perform "evenkeel"._put_schedule(latest.definition, latest.declarers, now, null)
    from (
        select (array_agg(s.definition order by d.since desc, d.worker_id))[1] as definition,
            array_agg(d.worker_id order by d.since desc, d.worker_id) as declarers
        from "evenkeel"._declarer d, jsonb_array_elements(d.schedules) s(definition)
        group by s.definition ->> 'group_key', s.definition ->> 'name'
    ) latest;

    update "evenkeel"._schedule s set declared_by = '{}', due_at = now + keep_undeclared
    where s.declared and s.declared_by <> '{}' and not s.declared_by && array(select d.worker_id from "evenkeel"._declarer d);

    perform pg_notify("evenkeel"._channel(), 'poll');
end $$;


--
-- Name: _apply_settings(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_settings() RETURNS jsonb
    LANGUAGE sql
    AS $$
    with latest as (
        select distinct on (s.queue, s.scope, s.name, s.field) s.queue, s.scope, s.name, s.field, s.value, d.worker, d.since
        from "evenkeel"._latest_declarers() d, jsonb_populate_recordset(null::"evenkeel"._declared, d.settings) s
        order by s.queue, s.scope, s.name, s.field, d.since desc
    ), due as (
        select l.*, stored.value as old_value
        from latest l left join "evenkeel"._declared stored using (queue, scope, name, field)
        where (l.value, l.since) is distinct from (stored.value, stored.since)
            -- What a purge deletes is gone, so retention does not fall back to an earlier worker's shorter one.
            and (l.scope = 'retention' and l.since < stored.since and l.value < stored.value) is not true
    ), removed as (
        delete from "evenkeel"._declared s using due d
        where d.value is null and (s.queue, s.scope, s.name, s.field) = (d.queue, d.scope, d.name, d.field)
    ), written as (
        insert into "evenkeel"._declared
        select d.queue, d.scope, d.name, d.field, d.value, d.worker, d.since from due d where d.value is not null
        on conflict (queue, scope, name, field) do update set value = excluded.value, worker = excluded.worker, since = excluded.since
    )
    select coalesce(jsonb_agg(d order by d.queue, d.scope, d.name, d.field), '[]') from due d where d.value is distinct from d.old_value
$$;


--
-- Name: _apply_settlements(integer, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_settlements(resource_id integer, keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    q "evenkeel"._queue := (select stored from "evenkeel"._queue stored where stored.id = resource_id);
    changed record;
    seconds_each float8;
    -- How long after now the bucket is full again. It is negative if that was earlier.
    full_in float8;
    spent float8;
begin
    for changed in
        with read as (delete from "evenkeel"._settlement s where s.resource_id = resource_id returning s.*)
        select c.*, b.spent, b.spent_at, b.refilled_at, ("evenkeel"._read_group_room(q, c.key, now)).rate
        from (
            select c.key, sum(c.change) as change, max(c.settled_at) as settled_at
            from (
                select r.key, r.change, r.settled_at from read r
                union all select b.group_key, 0, null from "evenkeel"._bucket b where b.group_key = any(keys) and b.queue_id = resource_id and b.spent_at > now
            ) c group by c.key
        ) c left join lateral (select * from "evenkeel"._bucket b where b.group_key = c.key and b.queue_id = resource_id limit 1) b on true
    loop
        seconds_each := (changed.rate).period_seconds / (changed.rate).claims;
        continue when seconds_each is null;
        full_in := least(changed.spent, (changed.rate).burst) * seconds_each + date_part('epoch', changed.spent_at - now) * coalesce(case
            when changed.spent_at > now then seconds_each * changed.spent / nullif(date_part('epoch', changed.refilled_at - changed.spent_at), 0) end, 1);
        full_in := least(greatest(greatest(full_in, date_part('epoch', changed.settled_at - now)) + changed.change * seconds_each, 0), 3e9);
        spent := least(full_in / seconds_each, (changed.rate).burst);
        insert into "evenkeel"._bucket
        select resource_id, changed.key, spent, now + make_interval(secs => full_in - spent * seconds_each), refilled.at, refilled.at
        from (select now + make_interval(secs => full_in)) refilled(at)
        on conflict on constraint _bucket_pkey do update
        set spent = excluded.spent, spent_at = excluded.spent_at, refilled_at = excluded.refilled_at, check_at = excluded.check_at;
    end loop;
end $$;


--
-- Name: _apply_subscriptions(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_subscriptions() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    due "evenkeel"._subscription[] := array(
        with named as materialized (
            select s as subscription, max(d.since) as since
            from "evenkeel"._latest_declarers() d, jsonb_populate_recordset(null::"evenkeel"._subscription, d.subscriptions) s
            group by 1
        )
        select n.subscription from named n
        -- Few differ from what is stored, and only those are compared with all the others.
        where case when exists (
            select from "evenkeel"._subscription s where "evenkeel"._is_same_subscriber(s, n.subscription) and s <> n.subscription
        ) then not exists (select from named later where later.since > n.since and "evenkeel"._is_same_subscriber(later.subscription, n.subscription)) end);
begin
    if due <> '{}' then
        lock table "evenkeel"._subscription in share row exclusive mode nowait;
        perform "evenkeel".subscribe(s.topic, s.kind, s.queue, s.priority, s.aliases, s.owner) from unnest(due) s;
    end if;
    return true;
exception when lock_not_available then
    return false;
end $$;


--
-- Name: _ask_for_recheck(integer, integer, text[], timestamp with time zone, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ask_for_recheck(queue_id integer, resource_id integer, keys text[], due_at timestamp with time zone, notify boolean) RETURNS void
    LANGUAGE plpgsql
    AS $_$
begin
    insert into "evenkeel"._recheck (queue_id, resource_id, keys, due_at) select $1, $2, $3, $4
    where not exists (
        select from "evenkeel"._recheck r
        where r.queue_id = $1 and r.due_at between $4 - interval '1 ms' and $4 and r.due_at > clock_timestamp() and r.resource_id = $2 and r.keys @> $3);
    perform "evenkeel"._announce(q.name) from "evenkeel"._queue q where found and notify and q.id = $1;
end $_$;


--
-- Name: _ask_for_room(evenkeel._claimer, bigint[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ask_for_room(claimer evenkeel._claimer, ids bigint[], room integer) RETURNS void
    LANGUAGE sql
    AS $$
    update "evenkeel"._round own set
        wants_until = case when coalesce(cardinality(ids), 0) >= room and "evenkeel"._has_turns(claimer.book, claimer.pool, claimer.kinds)
            then timestamptz 'infinity' end,
        seconds_used = (select coalesce(sum(greatest(r.expected, "evenkeel"._tick())), 0) from "evenkeel"._running r where r.id = any(ids) and r.era is not null)
            + greatest(own.seconds_used, case when (own.wants_until > clock_timestamp()) is not true then (
            select coalesce(min(r.seconds_used) filter (where r.wants_until > clock_timestamp()), max(r.seconds_used))
            from "evenkeel"._round r where r.book = claimer.book) end)
    where own.book = claimer.book and own.kinds_hash = claimer.kinds_hash
$$;


--
-- Name: _await_claims(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._await_claims() RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    queue_id int;
begin
    for queue_id in select q.id from "evenkeel"._queue q where not q.is_resource loop
        begin
            perform "evenkeel"._lock_queue(queue_id);
            -- Only a rollback lets go of the lock before the next is awaited.
            raise no_data_found;
        exception when no_data_found then
            null;
        end;
    end loop;
end $$;


--
-- Name: _await_declared_limits(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._await_declared_limits(queue text) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    if exists (select from "evenkeel"._note n where n.queue = queue and n.news = 'changed_declaration') then
        perform "evenkeel"._lock_limits(queue);
        perform "evenkeel"._copy_declared_limits(queue);
    end if;
end $$;


--
-- Name: _await_move(tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._await_move(places tid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._apply_edit(j.ids, case when j.to_queue is null then '{"delay_seconds": 0.5}' else jsonb_build_object('queue', j.to_queue) end)
    from (
        select "evenkeel"._moved_to(j.queue, j.kind) as to_queue, array_agg(j.id) as ids from "evenkeel"._ready j where j.ctid = any(places) group by 1
    ) j;
end $$;


--
-- Name: _await_prerequisites(timestamp with time zone, bigint[], timestamp with time zone[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._await_prerequisites(now timestamp with time zone, ids bigint[], INOUT run_ats timestamp with time zone[], INOUT options jsonb[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    unknown bigint;
    unfinished bigint[];
    blocked boolean[];
begin
    perform "evenkeel"._hold_off_purge(array(
        select jsonb_array_elements(coalesce(j.options -> 'after', '[]') || coalesce(j.options -> 'after_finished', '[]'))::bigint
        from unnest(options) j(options)));
    with edges as (
        insert into "evenkeel"._edge (job_id, step, state, place, target_id, is_child, is_required, ended_at)
        select j.id, '', case when t.state is null then 'deleted' when t.finished_at is null then 'open' else t.state end::"evenkeel"._edge_state,
            row_number() over (), named.id::bigint, false, option.name = 'after', t.finished_at
        from unnest(ids, options) j(id, options) cross join unnest('{after,after_finished}'::text[]) option(name)
            cross join jsonb_array_elements(j.options -> option.name) named(id)
            left join lateral (select * from "evenkeel"._job_row(named.id::bigint) limit 1) t on true
        returning target_id, state
    )
    select min(e.target_id) filter (where e.state = 'deleted'), array_agg(distinct e.target_id) filter (where e.state = 'open')
    into unknown, unfinished from edges e;
    perform "evenkeel"._raise_fault('enqueue', format(
        'there is no job %s to wait for: it never existed, was deleted, or was purged after it finished', unknown)) where unknown is not null;

    insert into "evenkeel"._step (job_id, name, kind, began_at, until, edges)
    select j.id, '', 'after', now, j.run_at, jsonb_array_length(coalesce(j.options -> 'after', '[]') || coalesce(j.options -> 'after_finished', '[]'))
    from unnest(ids, run_ats, options) j(id, run_at, options) where j.options ?| '{after,after_finished}';
    blocked := array(select (select not "evenkeel"._is_over(s, now) from "evenkeel"._step_named(j.id, '') s) from unnest(ids) j(id));
    update "evenkeel"._step s set ended_at = now
    where s.job_id = any(array(select j.id from unnest(ids, blocked) j(id, is_blocked) where not j.is_blocked)) and s.name = '';

    select array_agg(case when j.is_blocked then "evenkeel"._never() else j.run_at end),
        array_agg(nullif(j.options - '{after,after_finished}'::text[] || case when j.is_blocked then '{"waits": [""]}' else '{}' end::jsonb, '{}'))
    into run_ats, options from unnest(run_ats, options, blocked) j(run_at, options, is_blocked);
    perform "evenkeel"._add_errands('watch', unfinished), "evenkeel"._add_errands('wake', array(
        select j.id from unnest(ids, blocked) j(id, is_blocked), "evenkeel"._failed_prerequisite(j.id) where j.is_blocked));
end $$;


--
-- Name: _await_queue(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._await_queue(queue_id integer) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '250ms'
    AS $$
begin
    perform pg_advisory_xact_lock("evenkeel".lock_class(), queue_id);
    return true;
exception when lock_not_available then
    return false;
end $$;


--
-- Name: _awaits_move(text, text, text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._awaits_move(queue text, kind text, group_key text, options jsonb) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select "evenkeel"._moved_to(queue, kind) is not null or "evenkeel"._unmoved_member(queue, kind, group_key, options) is not null
$$;


--
-- Name: _awaits_retry(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._awaits_retry(job_id bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return exists (select from "evenkeel"._errand e where e.job_id = job_id and e.action = 'retry');
end $$;


--
-- Name: _backoff(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._backoff(failures integer) RETURNS double precision
    LANGUAGE sql
    AS $$
    select least(2 ^ least(failures - 1, 12), 3600) * (1 - random() / 2)
$$;


--
-- Name: _batch_bytes(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._batch_bytes() RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    select least(4 * 1024 * 1024, nullif(date_part('epoch', current_setting('statement_timeout')::interval), 0) * 5000000)::int
$$;


--
-- Name: _begin_children(bigint, bigint, text, integer, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._begin_children(job_id bigint, claim bigint, name text, children integer, longest_idle interval) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
begin
    perform "evenkeel"._lock_claim(job_id, claim, longest_idle);
    insert into "evenkeel"._step (job_id, name, kind, claim, began_at, edges)
    values (job_id, name, 'children', claim, clock_timestamp(), children) on conflict do nothing;
    return found;
end $$;


--
-- Name: _begin_era(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._begin_era(queue_id integer, OUT lasts_until timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    began_at timestamptz := clock_timestamp();
    q "evenkeel"._queue := (select stored from "evenkeel"._queue stored where stored.id = queue_id);
    -- This needs no lock: whatever starts later is of this era or a later one.
    first_era int := least(q.era, (select min(r.era + 0) from "evenkeel"._running r where r.queue_id = q.id and r.era >= q.first_era));
    is_small boolean := 20000 >= (select count(*) from (
        select from "evenkeel"._account a where a.book = q.book union all select from "evenkeel"._flow f where f.book = q.book limit 20001) live);
    xids xid8[];
begin
    if not "evenkeel"._lock_queue(queue_id) or q.era <> (select stored.era from "evenkeel"._queue stored where stored.id = queue_id) then
        return;
    end if;
    if is_small then
        update "evenkeel"._round r set book = r.book + 1 where r.book = q.book;
        update "evenkeel"._flow f set book = f.book + 1, floor = (select * from "evenkeel"._raised_floor(f.lane, f.priority, f.floor)) where f.book = q.book;
        update "evenkeel"._account a set book = a.book + 1,
            floor = case when a.is_lone then a.floor else (select * from "evenkeel"._raised_floor(a.lane, a.priority, a.floor)) end
        where a.book = q.book;
    end if;
    -- Mail is unread if this snapshot has it, or its transaction had not ended by then.
    select array(
        select open.xid from (select unnest(unread.xids) union select pg_snapshot_xip(pg_current_snapshot()) union select pg_current_xact_id()) open(xid)
        where open.xid < unread.first order by 1) || unread.first
    into xids from (
        select array_agg(m.xid) as xids, least(pg_snapshot_xmax(pg_current_snapshot()), (array_agg(m.xid order by m.xid))[100]) as first
        from "evenkeel"._unread_mail(q) m
    ) unread;
    update "evenkeel"._queue stored set era = q.era + is_small::int, first_era = greatest(stored.first_era, first_era),
        mail_xids = xids, mail_server_started_at = pg_postmaster_start_time(),
        era_began_at = began_at, era_lasts_until = began_at + greatest(10 * (clock_timestamp() - began_at), interval '250 ms')
    where stored.id = queue_id returning stored.era_lasts_until into lasts_until;
end $$;


--
-- Name: _begin_lease(text, integer, double precision, integer[], text[], text[], jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._begin_lease(name text, slots integer, lease_seconds double precision, queue_ids integer[], kinds text[], at_most_once_kinds text[], lock_file jsonb DEFAULT NULL::jsonb) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    lease interval := make_interval(secs => lease_seconds);
    worker_id bigint;
begin
    perform "evenkeel"._commit_durably();
    insert into "evenkeel"._worker as w (name, slots, queue_ids, kinds, streams, stream_queue_ids, at_most_once_kinds, lease, expires_at, lock_file)
    select name, slots, array_agg(distinct q.id), array_agg(k.kind), array_agg("evenkeel"._stream(q.name, k.kind)), array_agg(q.id),
        at_most_once_kinds, lease, clock_timestamp() + lease, lock_file
    from unnest(queue_ids, kinds) k(queue_id, kind)
    join "evenkeel"._queue q on q.id = k.queue_id
    returning w.id into worker_id;
    -- The others may now share a queue with kinds that they do not serve, or have a new neighbour to watch.
    perform pg_notify("evenkeel"._channel(), 'poll');
    return worker_id;
end $$;


--
-- Name: _begin_needed_era(integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._begin_needed_era(queue_ids integer[]) RETURNS double precision
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return (
        select date_part('epoch', "evenkeel"._begin_era(needy.id) - clock_timestamp()) from (
            select stored.id from (select q, q.id from "evenkeel"._queue q where q.id = any(queue_ids) order by q.era_began_at offset 0) stored
            where "evenkeel"._needs_new_era(stored.q) limit 1
        ) needy);
end $$;


--
-- Name: _begin_suspensions(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._begin_suspensions(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    announced int;
begin
    perform "evenkeel"._wake_jobs(job_ids);
    with timers as materialized (
        select j.id, j.queue, j.group_key, (
            select min(s.until) from jsonb_array_elements_text(j.options -> 'waits') w(name), "evenkeel"._step_named(j.id, w.name) s) as until
        from "evenkeel"._scheduled j where j.id = any(job_ids)
    ), added as (
        insert into "evenkeel"._errand (job_id, action, due_at, group_key)
        select t.id, 'wake', t.until, t.group_key from timers t where t.until is not null
    )
    select count("evenkeel"._announce_due(q.queue, q.until)) into announced
    from (select t.queue, min(t.until) as until from timers t group by t.queue) q;
end $$;


--
-- Name: _behind_stream(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._behind_stream(stream bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select set_byte(stream, 7, get_byte(stream, 7) # 2)
$$;


--
-- Name: _cancel_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._cancel_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    stopping bigint[];
    holding bigint[];
begin
    with asked as (
        update "evenkeel"._running r set cancelling = true where r.id = any(job_ids) and not r.cancelling returning r.id
    )
    select array_agg(asked.id) into stopping from asked;
    if stopping is not null then
        perform "evenkeel"._notify('poll');
    end if;

    with given_up as (
        update "evenkeel"._finished j set state = 'cancelled'
        where j.id = any(job_ids) and j.options ? 'sequence_key'
            and (select * from "evenkeel"._holds_sequence(j.queue, j.group_key, j.options, j.id))
        returning j.id
    )
    select array_agg(given_up.id) into holding from given_up;
    if holding is not null then
        perform "evenkeel"._leave_sequences(holding, by_operator => true);
    end if;
    return stopping || holding || "evenkeel"._end_waiting(job_ids, 'cancelled', null);
end $$;


--
-- Name: _capped_seconds(interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._capped_seconds(wait interval) RETURNS double precision
    LANGUAGE sql IMMUTABLE STRICT
    AS $$
    select date_part('epoch', least(greatest(wait, interval '0'), interval '36500 days'))
$$;


--
-- Name: _change_batch(text, evenkeel._filter, bigint, bigint, boolean, integer, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_batch(action text, filter evenkeel._filter, low bigint, high bigint, newest_first boolean, batch integer, edit jsonb DEFAULT NULL::jsonb, OUT matched integer, OUT changed integer, OUT stopping integer, OUT missed bigint[], OUT reached bigint) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    matched_ids bigint[];
    fitting_ids bigint[];
    rechecked record;
    changed_ids bigint[];
begin
    select "evenkeel"._filter_changeable(action, f.ids), f.reached into matched_ids, reached
    from "evenkeel"._find_jobs(filter, low, high, newest_first, batch) f;
    fitting_ids := "evenkeel"._first_batch(matched_ids);
    matched := cardinality(fitting_ids);
    if fitting_ids <> matched_ids then
        reached := fitting_ids[matched];
    end if;

    filter.ids := "evenkeel"._try_lock_jobs(fitting_ids);
    missed := array(select unnest(fitting_ids) except select unnest(filter.ids));
    -- A job may have changed before it was locked: a dead one that was just retried must not be deleted as dead.
    rechecked := "evenkeel"._find_jobs(filter, low, high, newest_first, batch);
    -- One that has grown meanwhile may have pushed others out of the batch.
    missed := missed || array(
        select held.id from unnest(filter.ids) held(id)
        where case when newest_first then held.id < rechecked.reached else held.id > rechecked.reached end);
    changed_ids := "evenkeel"._apply_action(action, rechecked.ids, edit);
    -- A job of their sequence was in the way.
    missed := missed || array(select unnest(rechecked.ids) where edit ? 'queue' except select unnest(changed_ids));
    changed := cardinality(changed_ids);
    stopping := (select count(*) from "evenkeel"._running r where r.id = any(changed_ids));
end $$;


--
-- Name: _change_limits(text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_limits(queue text, edits jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    edit record;
begin
    for edit in
        select * from jsonb_to_recordset(edits) e(scope "evenkeel"._scope, name text, columns jsonb, snooze_seconds float8)
    loop
        if edit.columns <> '{}' then
            perform "evenkeel"._set_limits(queue, edit.scope, edit.name, edit.columns);
        end if;
        if edit.snooze_seconds is not null then
            perform "evenkeel"._snooze_group(queue, edit.name, edit.snooze_seconds);
        end if;
    end loop;
end $$;


--
-- Name: _change_limits_at_commit(text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_limits_at_commit(queue text, edits jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $_$
begin
    perform "evenkeel"._require_read_committed('a change of limits');
    insert into "evenkeel"._limit_change (queue, edits) values ($1, $2);
end $_$;


--
-- Name: _change_one(text, bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_one(action text, job_id bigint, edit jsonb DEFAULT NULL::jsonb, OUT state text, OUT changed boolean) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    stage text;
begin
    changed := false;
    -- A job that moves on is gone from its table by the time that the lock is granted. The next read sees where it went.
    loop
        select j.state, j.stage into state, stage from "evenkeel"._job j where j.id between job_id and job_id order by j.id limit 1;
        -- The lock on a running job would hold up its worker's reports, so it is not taken in vain.
        if not found or (state = 'running' and action in ('retry', 'run_now', 'edit')) then
            return;
        end if;
        case stage
            when 'scheduled' then
                perform from "evenkeel"._scheduled j where j.id = any(array[job_id]) for update;
            when 'ready' then
                perform from "evenkeel"._ready j where j.ctid = (select r.place from "evenkeel"._ready_row(job_id) r) for update;
            when 'running' then
                perform from "evenkeel"._running j where j.id = any(array[job_id]) for no key update;
            else
                perform from "evenkeel"._finished j where j.id = any(array[job_id]) for update;
        end case;
        exit when found;
    end loop;
    changed := "evenkeel"._apply_action(action, array[job_id], edit) <> '{}';
    if action = 'edit' and not changed and stage in ('scheduled', 'ready') then
        perform "evenkeel"._raise_fault('edit a job', case
            when edit ?| '{run_at,delay_seconds}' and state in (select s.state from "evenkeel"._states() s where not s.has_run_at)
                then format('it is %s, so what it waits for decides its time', state)
            else 'its sequence changes queue whole, and another of its jobs is running or locked. Try again, or pause its group first' end);
    end if;
end $$;


--
-- Name: _change_sequences_queue(bigint[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_sequences_queue(job_ids bigint[], to_queue text) RETURNS void
    LANGUAGE sql
    AS $$
    with moving as materialized (
        select j.queue, s.old, s.new, member.place from unnest(job_ids) named(id), "evenkeel"._job_row(named.id) j,
            lateral (select "evenkeel"._sequence_of(j.queue, j.group_key, j.options), "evenkeel"._sequence_of(to_queue, j.group_key, j.options) offset 0) s(old, new),
            "evenkeel"._sequence_member(s.old, named.id) member
        where j.queue <> to_queue and j.options ? 'sequence_key'
    ), moved as (
        update "evenkeel"._sequence s set sequence = m.new from moving m where s.ctid = any(array[m.place])
    )
    insert into "evenkeel"._note (queue, news, sequence)
    select m.queue, 'left_sequence'::"evenkeel"._news, m.old from moving m union select to_queue, 'joined_sequence', m.new from moving m
$$;


--
-- Name: _channel(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._channel() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select 'evenkeel_' || '"evenkeel"._queue'::regclass::oid::text
$$;


--
-- Name: _charge_accounts(evenkeel._claimer, double precision, record, record, integer[], boolean, record); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charge_accounts(INOUT claimer evenkeel._claimer, present double precision, next record, admitted record, quotas integer[], is_short boolean, started record, OUT dry integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    starts int[] := quotas;
    served int;
    has_order boolean;
    held record;
begin
    if is_short then
        starts := array(
            select coalesce((counts.by_key -> g.key)::int, 0)
            from (select jsonb_object_agg(j.key, j.jobs) from (select j.key, count(*) from unnest(started.groups) j(key) group by 1) j(key, jobs) offset 0)
                counts(by_key), lateral (select unnest(next.keys)) g(key));
    end if;
    with turns as materialized (
        select t.*, t.vtime <= present + 2 and t.charge <= 2 and (t.key = any(admitted.slow_keys)) is not true or t.lead is null as owes_little
        from (
            select t.place, t.key, t.lead, t.weight, t.charge, t.has_rate,
                present + "evenkeel"._charged_from(t.lead, t.charge) + t.starts * t.charge as vtime,
                case when t.lane is null then (select true from "evenkeel"._flows_of(claimer.book, claimer.pool, t.key) limit 1)
                    when t.lane <> all(claimer.asleep) and not (t.is_lone and t.starts > 0) then (select true from "evenkeel"._head_of(t.lane, t.priority, t.floor))
                end is true as has_jobs
            from (
                select (g.turn).*, g.starts, coalesce(g.weight, 1) as weight, "evenkeel"._charge_of((g.turn).mean, coalesce(g.weight, 1)) as charge,
                    (g.rate).claims is not null as has_rate
                from (select unnest(next.turns), unnest(quotas), unnest(starts), unnest(admitted.weights), unnest(admitted.rates)) g(turn, quota, starts, weight, rate)
                where g.quota > 0 and (g.starts < g.quota or g.weight > 1 or (g.turn).is_lone or (g.turn).lead is not null
                    or (claimer.asleep <> '{}' and ((g.turn).lane = any(claimer.asleep)) is not false))
            ) t offset 0
        ) t
    ), closed as (
        delete from "evenkeel"._account a where a.ctid = any(array(select t.place from turns t where not t.has_jobs and t.owes_little))
    ), charged as (
        update "evenkeel"._account a set has_jobs = t.has_jobs, is_lone = false, weight = t.weight, is_quiet = false,
            vtime = case when not (t.owes_little and t.weight = 1 and (t.lead is null or not t.has_rate)) then t.vtime end,
            mean = case when not t.owes_little or t.weight > 1 then a.mean end, wake_at = case when not t.has_jobs then claimer.now end
        from turns t where (t.has_jobs or not t.owes_little) and a.ctid = t.place
    )
    select count(*), count(*) filter (where not t.has_jobs), bool_or(t.weight > 1) into served, dry, has_order from turns t;
    claimer.has_order := claimer.has_order or has_order is true;
    claimer.asleep := '{}';
    -- A group that has jobs and got none has met a lock, unless the claim set its jobs aside.
    claimer.is_contended := claimer.is_contended or (started.ids is null and started.has_set_aside is not true and dry < served);

    if admitted.rates is not null and started.ids is not null then
        held := "evenkeel"._charge_buckets(claimer.queue_id, next.keys, admitted.rates, admitted.spent, starts, claimer.now);
        if held.held_keys is not null then
            perform "evenkeel"._set_accounts_asleep(claimer, present, held.held_keys, held.held_untils);
            claimer.has_order := true;
        end if;
    end if;
end $$;


--
-- Name: _charge_buckets(integer, text[], evenkeel._rate[], double precision[], integer[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charge_buckets(queue_id integer, group_keys text[], rates evenkeel._rate[], spent double precision[], claims integer[], seen_at timestamp with time zone, OUT held_keys text[], OUT held_untils timestamp with time zone[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    keys text[];
    refilled_ats timestamptz[];
    places jsonb;
    updated int;
begin
    select array_agg(g.key), array_agg(g.spent), array_agg(now + least(g.spent * g.seconds_each, 3e9) * interval '1 second'),
        array_agg(g.key) filter (where g.until is not null), array_agg(g.until) filter (where g.until is not null)
    into keys, spent, refilled_ats, held_keys, held_untils
    from (
        select g.*, (g.rate).period_seconds / (g.rate).claims as seconds_each,
            -- A group that took all that its rate allowed may have more by now, and nothing else would say so.
            coalesce("evenkeel"._next_claim_at(g.rate, g.spent, now), case when g.took_all then now end) as until
        from (
            select g.key, g.rate, "evenkeel"._spent(g.rate, g.spent, seen_at, now) + g.claims as spent,
                g.spent + g.claims > (g.rate).burst - 1 + 1e-9 as took_all
            from (select unnest(group_keys) as key, unnest(rates) as rate, unnest(spent) as spent, unnest(claims) as claims) g
            where g.claims > 0 and (g.rate).claims is not null offset 0
        ) g
    ) g;

    -- One pass over the index costs half of an upsert for each.
    places := jsonb_object(keys, array(select generate_series(1, cardinality(keys))::text));
    update "evenkeel"._bucket b set
        spent = spent[(places ->> b.group_key)::int],
        spent_at = now,
        refilled_at = refilled_ats[(places ->> b.group_key)::int],
        check_at = least(b.check_at, refilled_ats[(places ->> b.group_key)::int])
    where b.group_key = any(keys) and b.queue_id = queue_id;
    get diagnostics updated = row_count;
    if updated < cardinality(keys) then
        insert into "evenkeel"._bucket
        select queue_id, g.key, g.spent, now, g.refilled_at, g.refilled_at from unnest(keys, spent, refilled_ats) g(key, spent, refilled_at)
        on conflict do nothing;
    end if;
end $$;


--
-- Name: _charge_of(real, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charge_of(mean real, weight integer) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    AS $$ select greatest(mean / "evenkeel"._tick(), 1) / weight $$;


--
-- Name: _round; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._round (
    book bigint NOT NULL,
    kinds_hash bigint NOT NULL,
    kinds integer NOT NULL,
    pool integer NOT NULL,
    is_partial boolean DEFAULT false NOT NULL,
    vtime double precision DEFAULT 0 NOT NULL,
    next_key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    horizon bigint,
    rivals_since timestamp with time zone,
    behind_since timestamp with time zone,
    has_siblings boolean DEFAULT false NOT NULL,
    seconds_used double precision DEFAULT 0 NOT NULL,
    wants_until timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _charge_overruns(evenkeel._claimer, evenkeel._queue, evenkeel._round, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charge_overruns(claimer evenkeel._claimer, q evenkeel._queue, round evenkeel._round, keys text[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := claimer.now;
begin
    update "evenkeel"._account a set vtime = coalesce(a.vtime, round.vtime) + late.seconds / "evenkeel"._tick() / a.weight,
        mean = coalesce(a.mean, late.mean), charged_until = now
    from (
        select own.ctid as place, late.* from unnest(keys) k(key), "evenkeel"._account_of(q.book, claimer.pool, k.key) own, lateral (
            select avg(date_part('epoch', now - r.started_at)) as mean, sum(greatest(date_part('epoch', now - greatest(
                r.started_at + coalesce(r.expected, 0) * interval '1 second', own.charged_until, round.rivals_since)), 0)) as seconds
            from "evenkeel"._running r where r.group_key = k.key and r.queue_id = q.id and r.era >= q.first_era and r.started_at < now - "evenkeel"._slow_after()
        ) late
        where late.seconds > 25 * "evenkeel"._tick() offset 0
    ) late
    where a.ctid = late.place;
    return found;
end $$;


--
-- Name: _charge_queue(evenkeel._queue, integer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charge_queue(q evenkeel._queue, jobs integer, rate_room integer) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    whole record;
begin
    if rate_room is null then
        return null;
    end if;
    whole := "evenkeel"._admit_queue(q, now);
    return coalesce(
        case when jobs = 0 then whole.throttled_until
            else ("evenkeel"._charge_buckets(q.id, '{""}', array[q.rate], array[whole.spent], array[jobs], now)).held_untils[1] end,
        -- The rate cut this claim short, and has refilled since.
        case when jobs = rate_room then now end);
end $$;


--
-- Name: _charged_from(double precision, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charged_from(lead double precision, charge double precision) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    AS $$ select coalesce(lead, case when charge < 1 then charge - 1.0001 else 0 end) $$;


--
-- Name: _check_completion(bigint, bigint, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._check_completion(job_id bigint, claim bigint, evict boolean) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    if exists (select from "evenkeel"._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;

    perform from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim for update skip locked;
    if not found then
        if not exists (select from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim) then
            return 'unknown';
        elsif evict then
            perform "evenkeel"._end_completing_backends(array[job_id]);
        end if;
        return 'open';
    end if;

    -- It may have committed between the first look and the lock.
    if exists (select from "evenkeel"._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;
    -- Its statement may still be on the way. An update under this lock conflicts with _complete_in_transaction's, whatever the snapshot.
    update "evenkeel"._running r set completion_barred = true where r.id = any(array[job_id]);
    return 'rolled_back';
end $$;


--
-- Name: _children_of(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._children_of(job_id bigint) RETURNS TABLE(id bigint, state evenkeel._edge_state)
    LANGUAGE sql STABLE
    AS $_$
    select e.target_id, e.state from "evenkeel"._edge e where e.job_id = $1 and e.is_child offset 0
$_$;


--
-- Name: _waiter; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._waiter (
    lane bytea NOT NULL,
    resource_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    queue_id integer NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C",
    weight integer NOT NULL,
    cost integer NOT NULL,
    vtime double precision,
    since timestamp with time zone NOT NULL,
    granted_until timestamp with time zone,
    grants integer NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _choose_users(evenkeel._claimer, tid[], evenkeel._use[], jsonb, record, text[], integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._choose_users(INOUT claimer evenkeel._claimer, picks tid[], uses evenkeel._use[], ids jsonb, rules record, group_keys text[], weights integer[], OUT refused tid[], OUT joining evenkeel._waiter[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := claimer.now;
    free int[] := rules.free;
    asleep bytea[] := claimer.asleep;
    use record;
    left_over bigint[];
    blocker "evenkeel"._waiter;
    -- How surely a key keeps the job waiting, and the surest so far.
    weight int;
    worst int := 0;
    kept int;
    served bytea[] := '{}';
    oversized tid[];
    grants tid[];
    -- Grants that are used now, of keys that others wait for: one for each job, and that of the job at hand.
    contested tid[];
    contested_grant tid;
begin
    for use in
        select u.*, w.ctid as grant_place, w.cost as granted, (uses[u.ordinality + 1]).place is distinct from u.place as is_last
        from (select u.*, (ids -> u.resource)::int as resource_id, (rules.places -> (u.resource || chr(1) || u.key))::int as rule from unnest(uses) with ordinality u) u
        left join lateral (select * from "evenkeel"._waiter_of(u.lane, u.resource_id, u.key) w where w.granted_until > now) w on true
    loop
        grants := case when use.granted is null then grants else grants || use.grant_place end;
        if use.lane = any(asleep) or use.lane = any(claimer.skipped) then
            refused := refused || use.place;
            continue;
        end if;
        left_over := coalesce(left_over, free);
        kept := case when use.granted is not null and use.lane <> all(served) then use.granted end;
        left_over[use.rule] := left_over[use.rule] + coalesce(kept, 0) - use.cost;
        weight := case
            when use.cost > rules.most_costs[use.rule] then 4 when rules.are_held[use.rule] then 3 when left_over[use.rule] < 0 then 2
            when kept is null and rules.has_line[use.rule] then 1 end;
        if weight > worst then
            worst := weight;
            blocker := (use.lane, use.resource_id, use.key, claimer.queue_id, use.group_key,
                coalesce(weights[array_position(group_keys, use.group_key)], 1), use.cost, case when weight = 4 then float8 'infinity' end, now, null, 0);
        end if;
        contested_grant := case when kept is not null and rules.has_line[use.rule] then use.grant_place else contested_grant end;
        continue when not use.is_last;

        if worst = 0 then
            free := left_over;
            served := served || use.lane;
            contested := case when contested_grant is null then contested else contested || contested_grant end;
        elsif worst = 4 and not "evenkeel"._is_lane_of_one_cost(use.lane, use.group_key) then
            oversized := oversized || use.place;
        else
            refused := refused || use.place;
            joining := joining || blocker;
            asleep := asleep || use.lane;
        end if;
        worst := 0;
        left_over := null;
        contested_grant := null;
    end loop;
    if contested is not null then
        asleep := asleep || "evenkeel"._rejoin_lines(contested, picks, asleep, group_keys, weights);
    end if;
    claimer.asleep := asleep;

    if oversized is not null then
        -- A cost that can never fit waits in a flow of its own, so that cheaper jobs go on.
        update "evenkeel"._ready j set lane = j.lane || int8send(hashtextextended(j.options ->> 'uses', 0)) where j.ctid = any(oversized);
        refused := refused || oversized;
        claimer.has_mail := true;
    end if;
    if grants is not null then
        -- A cheap job that another key holds back gives up its grants too, unless that keeps happening.
        with returned as (
            update "evenkeel"._waiter w set granted_until = now, grants = case when w.lane = any(served) then 0 else w.grants end
            where w.ctid = any(grants) and (w.lane || '' = any(served) or (w.lane || '' = any(asleep) and w.cost = 1 and w.grants < 3))
            returning w.*
        )
        insert into "evenkeel"._recheck (queue_id, resource_id, keys, due_at)
        select claimer.queue_id, w.resource_id, array_agg(w.key), now from returned w where w.lane <> all(served) group by w.resource_id;
    end if;
end $$;


--
-- Name: _circle_fault(bigint, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._circle_fault(job_id bigint, children bigint[]) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    ancestor bigint := job_id;
    job record;
begin
    loop
        select * into job from "evenkeel"._job_row(ancestor);
        if not found then
            return null;
        elsif ancestor = any(children) then
            return format('job %s holds the unique key of a child, and would wait for itself: give the child another key', ancestor);
        elsif job.options ? 'sequence_key' and exists (
            select from "evenkeel"._sequence_of(job.queue, job.group_key, job.options) s(sequence), unnest(children) c(id),
                "evenkeel"._sequence_member(s.sequence, c.id)
        ) then
            return format('a child is in the sequence %s, behind job %s, which waits for it: give the child another sequence or none',
                job.options -> 'sequence_key', ancestor);
        elsif exists (select from "evenkeel"._edge e where e.target_id = ancestor and not e.is_child and e.job_id + 0 = any(children)) then
            return format('a child is to run after job %s, which waits for it', ancestor);
        end if;
        ancestor := job.options -> 'parent';
    end loop;
end $$;


--
-- Name: _claim_fault(bigint, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._claim_fault(id bigint, claim bigint) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when id is null or claim is null
        then 'the id or the claim is null: pass both from a fetched row whose status is ''job''' end
$$;


--
-- Name: _claim_for_fetch(text, text[], integer[], integer, integer, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._claim_for_fetch(queue text, kinds text[], attempts_allowed integer[], default_attempts integer, want integer, lease_seconds double precision, OUT status text, OUT claim bigint, OUT ids bigint[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    queue_id int;
    kinds_hash bigint := hashtextextended(coalesce(kinds, '{}')::text, 0);
    began_at timestamptz := clock_timestamp();
    unsettled boolean;
begin
    perform "evenkeel"._require_read_committed('a fetch');
    -- A name that is mistyped must not become a queue.
    if ("evenkeel"._queue_row(queue)).id = 0 then
        if ("evenkeel"._streams_in_use(queue)).every is null and not exists (select from "evenkeel"._scheduled j where j.queue = queue) then
            status := 'empty';
            return;
        end if;
    end if;
    status := 'busy';
    queue_id := "evenkeel"._try_queue_id(queue);
    if queue_id is null or not "evenkeel"._lock_queue(queue_id) then
        return;
    end if;

    -- There may be no worker to do this queue's upkeep.
    unsettled := not "evenkeel"._rescue_unattended(queue_id);
    perform "evenkeel"._rescue_fetched(array[queue_id]), "evenkeel"._promote_due_jobs(array[queue]), "evenkeel"._expire_overdue();
    -- Looking for old snapshots costs half as much as a fetch.
    perform "evenkeel"._begin_needed_era(array[queue_id]) where random() < 0.05;
    unsettled := (("evenkeel"._run_due_errands()).next_seconds <= 0) is true or unsettled;
    -- What is left, for the next batch or locked by another's upkeep, may free a job.
    unsettled := unsettled
        or exists (select from "evenkeel"._scheduled j where j.queue = queue and j.run_at <= began_at)
        or exists (select from "evenkeel"._running r where r.queue_id = queue_id and r.expires_at < began_at);

    if kinds is null then
        kinds := array(select distinct s.kind from "evenkeel"._ready_streams() s where s.queue = queue);
    end if;
    -- A key that these jobs wait for may have been freed, or be held by a lapsed job, in a queue that nobody claims from just now.
    perform "evenkeel"._rescue_unserved(), "evenkeel"._recheck_overdue_lines('0') where exists (
        select from unnest(kinds) k(kind), "evenkeel"._stream(queue, k.kind) s(stream), lateral (
            select from "evenkeel"._waiter w where w.lane between s.stream and "evenkeel"._past_stream(s.stream) order by w.lane limit 1
        ) w);
    attempts_allowed := array(
        select coalesce(
            served.attempts,
            (select k.max_attempts from "evenkeel"._kind k where k.queue = queue and k.kind = served.kind),
            default_attempts)
        from unnest(kinds, attempts_allowed) served(kind, attempts));

    select c.status, c.claim, c.ids into status, claim, ids
    from "evenkeel"._claim_jobs(
        queue_id, kinds, kinds_hash, attempts_allowed, want, want, null, null, make_interval(secs => lease_seconds), null) c;

    if status = 'empty' and unsettled then
        status := 'busy';
    end if;
    perform "evenkeel"._commit_durably();
end $$;


--
-- Name: _claim_jobs(integer, text[], bigint, integer[], integer, integer, bigint, bigint, interval, integer, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._claim_jobs(queue_id integer, kinds text[], kinds_hash bigint, attempts_allowed integer[], want integer, spare integer, worker_id bigint, call_number bigint, lease interval, group_slots integer, batches jsonb DEFAULT NULL::jsonb, OUT status text, OUT claim bigint, OUT ids bigint[], OUT due_at timestamp with time zone, OUT is_denied boolean) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    seen record;
    q "evenkeel"._queue;
    round "evenkeel"._round;
    claimer "evenkeel"._claimer;
    whole record;
    taken record;
    is_gated boolean;
    rate_room int;
    is_behind boolean := false;
begin
    -- Whoever takes back a worker's jobs takes its lock first, and so misses no claim in flight.
    if not "evenkeel"._lock_queue(queue_id) or not "evenkeel"._try_lock_worker(worker_id, shared => true) then
        status := 'busy';
        return;
    end if;

    select stored as q, (select r from "evenkeel"._round r where r.book = stored.book and r.kinds_hash = kinds_hash) as round,
        worker_id is null or exists (
            select from "evenkeel"._worker w
            where w.id = worker_id and not w.dead and w.expires_at > clock_timestamp() and w.abandoned_call < call_number
        ) as is_leased,
        (select true from "evenkeel"._note n where n.queue = stored.name limit 1) as has_notes,
        -- Every plan in this statement is set up for every claim, so what few claims need is left to functions.
        case when stored.mail_xids is null then (select true from "evenkeel"._mail m where m.queue = stored.name order by m.xid limit 1)
            else "evenkeel"._has_mail(stored) end as has_mail,
        -- Groups that are awake sort last.
        (select coalesce(a.wake_at, 'infinity') from "evenkeel"._account a
            where a.book = stored.book and a.vtime is not null and a.has_jobs order by a.wake_at limit 1) as wake_at,
        (select r.due_at from "evenkeel"._recheck r where r.queue_id = queue_id order by r.due_at limit 1) as recheck_at
    into seen from "evenkeel"._queue stored where stored.id = queue_id;
    if seen.is_leased is not true then
        status := 'unleased';
        return;
    end if;
    q := seen.q;
    round := seen.round;
    claim := "evenkeel"._next_claim_token();
    -- A fetch may name no kinds, and then serves those that are ready.
    if round.pool is null or worker_id is null then
        round := "evenkeel"._join_pool(q, kinds_hash, kinds);
        q := (select stored from "evenkeel"._queue stored where stored.id = queue_id);
    end if;
    if round.has_siblings then
        round.vtime := (select max(r.vtime) from "evenkeel"._round r where r.book = q.book and r.pool = round.pool);
    end if;
    claimer := row(claim, queue_id, q.era, q.book, kinds, attempts_allowed, kinds_hash, round.pool, round.is_partial or worker_id is null,
        worker_id, call_number, lease, group_slots, q.concurrency is not null, q.era_lasts_until > clock_timestamp() - interval '10 seconds',
        seen.wake_at is not null, seen.wake_at is not null and "evenkeel"._has_order(q.book), seen.has_mail is true, false, false, null, null, '{}', '{}', '{}', batches, 0, false);

    if seen.has_notes then
        select n.is_stuck, n.is_stuck or n.has_more, true, claimer.any_left_ring
        into claimer.is_contended, claimer.has_more, claimer.has_mail, claimer.has_order from "evenkeel"._read_notes(q.name) n;
        q := (select stored from "evenkeel"._queue stored where stored.id = queue_id);
        claimer.capped := q.concurrency is not null;
    end if;
    if seen.recheck_at <= clock_timestamp() then
        claimer := "evenkeel"._recheck_lines(claimer);
    end if;
    if claimer.has_mail or q.closed_pools is not null or round.behind_since is not null then
        is_behind := case when q.closed_pools is not null then "evenkeel"._empty_closed_pools(q) else false end;
        taken := "evenkeel"._read_mail(claimer, q);
        claimer := taken.claimer;
        is_behind := is_behind or taken.is_behind;
        if is_behind <> (round.behind_since is not null) then
            update "evenkeel"._round r set behind_since = case when is_behind then clock_timestamp() end where r.book = q.book and r.kinds_hash = kinds_hash;
        end if;
        -- Unread mail may be of a group whose turn it is, or of an urgent job. It is waited for, but for no more than a second.
        if is_behind then
            claimer.has_more := true;
            want := case when round.behind_since < clock_timestamp() - interval '1 second' then want else 0 end;
        end if;
    end if;
    if seen.wake_at <= clock_timestamp() then
        perform "evenkeel"._wake_due_groups(q.book);
        claimer.has_order := true;
    end if;

    is_gated := q.paused or claimer.capped or (q.rate).claims is not null;
    if is_gated then
        whole := "evenkeel"._admit_queue(q, clock_timestamp());
        if claimer.capped and not q.all_capped and whole.all_capped then
            update "evenkeel"._queue stored set all_capped = true where stored.id = queue_id;
        end if;
        if round.has_siblings and worker_id is not null and whole.room between 1 and want and "evenkeel"._yields_room(claimer, q.name) then
            whole.room := 0;
            due_at := clock_timestamp() + interval '50 ms';
        end if;
        want := least(want, whole.room);
        rate_room := whole.rate_room;
    end if;
    if want > 0 then
        taken := "evenkeel"._take_turns(claimer, q, round, want, spare, rate_room);
        claimer := taken.claimer;
        ids := taken.ids;
        is_denied := taken.is_denied;
    end if;
    if ids is not null and claim > pg_sequence_last_value('"evenkeel"._claim_token') then
        perform "evenkeel"._raise_claim_tokens();
    end if;
    if is_gated and not q.paused then
        due_at := least(due_at, "evenkeel"._charge_queue(q, coalesce(cardinality(ids), 0), rate_room));
        if round.has_siblings and worker_id is not null then
            perform "evenkeel"._ask_for_room(claimer, ids, whole.room);
        end if;
    end if;

    if claimer.has_more or claimer.has_mail then
        due_at := clock_timestamp();
    elsif claimer.has_order or claimer.has_alarms or claimer.resource_ids <> '{}' or seen.recheck_at is not null then
        due_at := least(due_at, "evenkeel"._next_wake(queue_id, q.book));
    elsif seen.wake_at < 'infinity' then
        due_at := least(due_at, seen.wake_at);
    end if;
    status := case
        when ids is not null then 'jobs'
        -- Mail and sleepers come in batches. A worker returns for the next when it is due, but a fetch must be told.
        when claimer.is_contended or (worker_id is null and due_at <= clock_timestamp()) then 'busy'
        else 'empty'
    end;
end $$;


--
-- Name: _close_dry_accounts(bigint, tid[], tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._close_dry_accounts(book bigint, accounts tid[], flows tid[]) RETURNS void
    LANGUAGE plpgsql
    AS $_$
begin
    delete from "evenkeel"._flow f
    where f.ctid = any(flows) and f.book + 0 = $1 and (select true from "evenkeel"._head_of(f.lane, f.priority, f.floor)) is null;
    update "evenkeel"._account a set has_jobs = false, wake_at = clock_timestamp(), vtime = coalesce(a.vtime, 0)
    where a.ctid = any(accounts) and a.book + 0 = $1 and a.has_jobs::int = 1
        and (select true from "evenkeel"._head_of(a.lane, a.priority, a.floor)) is null
        and (select true from "evenkeel"._flows_of(a.book, a.pool, a.group_key) limit 1) is null;
end $_$;


--
-- Name: _close_edges(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._close_edges(target_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    waiters bigint[];
    doomed bigint[];
begin
    with closed as (
        update "evenkeel"._edge e set ended_at = clock_timestamp(), (state, output, error) = (
            select case when j.id is null or (j.options ? 'deleted' and j.state <> 'succeeded') then 'deleted' else j.state::text end::"evenkeel"._edge_state,
                case when e.step <> '' then j.output end,
                left(case j.state
                    when 'dead' then (select f.error from "evenkeel"._failed_attempt f where f.job_id = j.id order by f.claim desc limit 1)
                    when 'succeeded' then j.options ->> 'output_error'
                end, 300)
            from (select) one left join lateral (
                select * from "evenkeel"._finished j where j.id between e.target_id and e.target_id order by j.id limit 1
            ) j on true)
        where e.target_id = any(target_ids) and e.ended_at is null
        returning e.job_id, e.is_required and e.state <> 'succeeded' as is_fatal
    )
    select array_agg(distinct e.job_id), array_agg(distinct e.job_id) filter (where e.is_fatal) into waiters, doomed from closed e;
    if waiters is not null then
        perform "evenkeel"._wake_jobs_or_add_errands(waiters), "evenkeel"._add_errands('wake', doomed);
    end if;
end $$;


--
-- Name: _close_edges_of_finished(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._close_edges_of_finished(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._close_edges(array(
        select j.id from "evenkeel"._finished j
        where j.id = any(job_ids) and case when j.state = 'succeeded' then true else not "evenkeel"._awaits_retry(j.id) end));
end $$;


--
-- Name: _commit_durably(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._commit_durably() RETURNS text
    LANGUAGE sql
    AS $$
    select case when current_setting('synchronous_commit') = 'off'
        then set_config('synchronous_commit', 'on', true) end
$$;


--
-- Name: _complete_in_transaction(bigint, bigint, json, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._complete_in_transaction(job_id bigint, claim bigint, output json, longest_idle interval) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    perform "evenkeel"._lock_claim(job_id, claim, longest_idle);
    insert into "evenkeel"._completion values (job_id, claim, output);
exception when unique_violation then
    perform "evenkeel"._raise_stale_claim(job_id);
end $$;


--
-- Name: _complete_step(bigint, bigint, text, json, double precision, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._complete_step(job_id bigint, claim bigint, name text, value json, seconds double precision, longest_idle interval) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
begin
    perform "evenkeel"._lock_claim(job_id, claim, longest_idle);
    insert into "evenkeel"._step (job_id, name, kind, claim, began_at, ended_at, value)
    values (job_id, name, 'step', claim, now - make_interval(secs => seconds), now, value) on conflict do nothing;
    perform "evenkeel"._raise_fault('complete the step', format('job %s has stored %s already', job_id, to_json(name))) where not found;
end $$;


--
-- Name: _completion_key(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._completion_key(job_id bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select (job_id % 2147483647)::int
$$;


--
-- Name: _copy_declared_limits(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._copy_declared_limits(queue text) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    queue_id int := "evenkeel"._queue_id(queue);
begin
    delete from "evenkeel"._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared;
    insert into "evenkeel"._limit
    select l.* from (
        select jsonb_build_object('queue_id', queue_id, 'scope', d.scope, 'name', d.name, 'declared', true) || jsonb_object_agg(d.field, d.value)
        from "evenkeel"._declared d where d.queue = queue and d.scope in ('queue', 'groups', 'tier') group by d.scope, d.name
    ) declared(columns), jsonb_populate_record(null::"evenkeel"._limit, declared.columns) l;
    perform "evenkeel"._summarize_limits(queue_id);
    perform "evenkeel"._wake_if_resource(queue_id);
end $$;


--
-- Name: _cost_fault(text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._cost_fault(resource text, cost jsonb) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select case
        when cost = 'null' then null
        when jsonb_typeof(cost) <> 'number' or cost @? '$ ? (@ != @.floor())' then
            format('the cost of the resource %s is %s, and must be a whole number', to_json(resource), left(cost::text, 40))
        when cost < '0' or cost > '1000000000' then
            format('the cost of the resource %s is %s, and must be from 0 to 1000000000', to_json(resource), left(cost::text, 40))
    end
$_$;


--
-- Name: _could_start(text, bytea[], text, bigint, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._could_start(queue text, streams bytea[], group_key text, room bigint, coming integer) RETURNS TABLE(could_start boolean)
    LANGUAGE sql STABLE
    AS $_$
    select true from generate_series(1, coming)
    union all
    select true from unnest(streams) s(stream), lateral (
        -- Only a race leaves a job here that is not first in its sequence, so there are few to pass over.
        select j.id, j.options from "evenkeel"._ready j where j.lane = "evenkeel"._lane(s.stream, $3)
        order by j.priority desc, j.id limit room + 100
    ) j, "evenkeel"._is_next(j.id, $1, $3, j.options) n
    where n.is_next
    limit room
$_$;


--
-- Name: _could_start_with_uses(evenkeel._queue, bytea[], jsonb, text[], boolean, record, jsonb, bigint, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._could_start_with_uses(q evenkeel._queue, streams bytea[], by_group jsonb, group_keys text[], is_all boolean, outlook record, taken jsonb, most bigint, now timestamp with time zone, OUT jobs bigint, OUT is_whole boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $_$
#variable_conflict use_variable
declare
    most_flows constant int := 2000;
    lapsed_ids bigint[];
    flows jsonb;
    -- The rooms of groups and of keys, the largest cost of each key, and the place of each among those.
    rooms bigint[];
    most_costs int[];
    places jsonb;
    flow record;
    job record;
begin
    select 0, true into jobs, is_whole;
    if most <= 0 or not exists (select from "evenkeel"._queue resource where resource.name > chr(1) and resource.name < chr(2)) then
        return;
    end if;
    lapsed_ids := "evenkeel"._lapsed_holders(now);
    flows := (
        select jsonb_agg(f) from (
            (select f.lane, j.group_key, j.options -> 'uses' as uses
            from "evenkeel"._flows_that_may_start(q.id, streams, by_group, group_keys, is_all, lapsed_ids, most_flows + 1, now) f(lane), lateral (
                select * from "evenkeel"._ready j where j.lane = f.lane order by j.priority desc, j.id limit 1
            ) j order by j.priority desc, j.id)
            union all
            select null, d.* from jsonb_to_recordset(outlook.due_uses) d(group_key text, uses jsonb) where is_all or d.group_key = any(group_keys)
        ) f);
    if flows is null then
        return;
    end if;
    is_whole := (select count(f.lane) <= most_flows from jsonb_to_recordset(flows) f(lane text));

    select array_agg(r.room), array_agg(r.most_cost), jsonb_object_agg(r.name, r.place) into rooms, most_costs, places
    from (
        select r.*, row_number() over () as place from (
            select chr(1) || g.group_key as name, g.room - coalesce((taken -> g.group_key)::int, 0) as room, null::int as most_cost
            from "evenkeel"._forecast_group_rooms(q, array(select distinct f.group_key from jsonb_to_recordset(flows) f(group_key text)), null, outlook.lapsed, now) g
            union all
            -- Room that is kept for the first in line is of use only once that fits.
            select k.resource || chr(1) || k.key, case when k.has_line and room.jobs > k.granted and room.jobs - k.granted < (
                select (l.waiter).cost from (select * from "evenkeel"._read_line(k.resource_id, k.key, now) offset 0) l
                where (l.waiter).cost <= k.most_cost and "evenkeel"._held_otherwise(array[l.place], now) = '{}' limit 1
            ) then k.granted else room.jobs end, k.most_cost
            from "evenkeel"._read_use_rooms(jsonb_path_query_array(flows, 'strict $[*].uses[*]'), now) k, "evenkeel"._room(k.concurrency, k.running - (
                select coalesce(sum(h.cost), 0)::int from "evenkeel"._holding h
                where lapsed_ids <> '{}' and h.key = k.key and h.resource_id = k.resource_id and h.job_id + 0 = any(lapsed_ids)
            ), k.rate, k.spent, k.held_until) room(jobs)
        ) r
    ) r;

    for flow in select f.*, (places -> (chr(1) || f.group_key))::int as place from jsonb_to_recordset(flows) f(lane bytea, group_key text, uses jsonb) loop
        continue when rooms[flow.place] <= 0;
        for job in
            select needs.* from (
                select flow.uses where flow.lane is null
                union all
                (select j.options -> 'uses' from "evenkeel"._ready j where j.lane = flow.lane order by j.priority desc, j.id limit most + 100)
            ) j(uses), lateral (
                select array_agg((places -> (u.resource || chr(1) || u.key))::int) as places, array_agg(u.cost) as costs
                from jsonb_to_recordset(j.uses) u(resource text, key text, cost int)
            ) needs
        loop
            -- A cost that can never fit is passed over. Any other keeps the rest of its flow waiting.
            continue when exists (select from unnest(job.places, job.costs) u(place, cost) where u.cost > most_costs[u.place]);
            exit when exists (select from unnest(job.places, job.costs) u(place, cost) where u.cost > rooms[u.place]);
            for i in 1 .. cardinality(job.places) loop
                rooms[job.places[i]] := rooms[job.places[i]] - job.costs[i];
            end loop;
            rooms[flow.place] := rooms[flow.place] - 1;
            jobs := jobs + 1;
            exit when jobs = most or rooms[flow.place] = 0;
        end loop;
        exit when jobs = most;
    end loop;
end $_$;


--
-- Name: _count_ahead(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._count_ahead(job_id bigint) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    select least(count(*), 1001)
    from "evenkeel"._ready_row(job_id) stored, lateral (select * from "evenkeel"._ready j where j.ctid = stored.place offset 0) own,
        "evenkeel"._streams_in_use(own.queue) streams, unnest(streams.open) s(stream), lateral (
            select j.priority, j.id from "evenkeel"._ready j
            where j.lane between "evenkeel"._lane(s.stream, own.group_key) and "evenkeel"._past_lane(s.stream, own.group_key)
            order by j.lane, j.priority desc, j.id limit 1001
        ) j
    where j.priority > own.priority or (j.priority = own.priority and j.id < own.id)
$$;


--
-- Name: _count_held_back(evenkeel._queue, bytea[], text[], boolean, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._count_held_back(q evenkeel._queue, streams bytea[], unserved_kinds text[], is_small boolean, now timestamp with time zone, OUT jobs jsonb, OUT is_exact boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    most_lanes constant int := 2000;
    most_jobs int := 10000;
    lanes bytea[];
    whole record;
begin
    if streams is null then
        select '{}', true into jobs, is_exact;
        return;
    end if;
    lanes := array(
        select hopped.lane from unnest(streams) s(stream), lateral (
            with recursive hop(lane) as (
                (select j.lane from "evenkeel"._ready j where j.lane >= s.stream order by j.lane limit 1)
                union all
                select (select j.lane from "evenkeel"._ready j where j.lane > hop.lane order by j.lane limit 1)
                from hop where hop.lane < "evenkeel"._past_stream(s.stream)
            )
            select hop.lane from hop where hop.lane < "evenkeel"._past_stream(s.stream)
        ) hopped
        limit most_lanes + 1);
    most_jobs := case when is_small then most_jobs else greatest(most_jobs / cardinality(lanes), 10) end;
    whole := "evenkeel"._admit_queue(q, now);

    with flows as materialized (
        select head.group_key, counted.jobs,
            case when head.kind = any(unserved_kinds) then 'unserved' when substr(l.lane, 1, 8) <> "evenkeel"._stream(q.name, head.kind) then 'sequence' end as cause,
            case when head.options ? 'uses' then least(counted.jobs, (
                select min(k.room / greatest(k.cost, 1)) from "evenkeel"._read_use_rooms(head.options -> 'uses', now) k)) else counted.jobs end as fitting
        from unnest(lanes[:most_lanes]) l(lane),
            lateral (select j.group_key, j.kind, j.options from "evenkeel"._ready j where j.lane = l.lane order by j.priority desc, j.id limit 1) head,
            lateral (select count(*) as jobs from (select from "evenkeel"._ready j where j.lane = l.lane order by j.priority desc, j.id limit most_jobs) j) counted
    ), groups as materialized (
        select f.group_key, sum(f.jobs) as jobs, sum(f.jobs) filter (where f.cause = 'unserved') as unserved,
            sum(f.jobs) filter (where f.cause = 'sequence') as behind, sum(f.jobs - f.fitting) filter (where f.cause is null) as unfit,
            coalesce(sum(f.fitting) filter (where f.cause is null), 0) as open
        from flows f group by f.group_key
    ), judged as materialized (
        select g.*, case
                when q.paused then 'queue_paused'
                when (select true from "evenkeel"._hold h where h.group_key = g.group_key order by h.name limit 1) then 'group_held'
                when g.paused then 'group_paused'
                when g.snoozed_until is not null then 'group_snoozed'
            end as stop
        from (
            select unnest(a.keys) as group_key, unnest(a.jobs) as jobs, unnest(a.unserved) as unserved, unnest(a.behind) as behind, unnest(a.unfit) as unfit,
                unnest(a.open) as open, unnest(s.rooms) as room, unnest(s.concurrencies) as concurrency, unnest(s.running) as running,
                unnest(s.paused) as paused, unnest(s.snoozed_untils) as snoozed_until
            from (
                select array_agg(g.group_key) as keys, array_agg(g.jobs) as jobs, array_agg(g.unserved) as unserved, array_agg(g.behind) as behind,
                    array_agg(g.unfit) as unfit, array_agg(g.open) as open
                from groups g
            ) a, "evenkeel"._admit(q, a.keys, now) s
        ) g
    )
    select coalesce(jsonb_object_agg(c.cause, c.jobs), '{}'),
        cardinality(lanes) <= most_lanes and (is_small or (select max(f.jobs) from flows f) < most_jobs)
    into jobs, is_exact
    from (
        select c.cause, sum(c.jobs) as jobs from (
            select g.stop, g.jobs from judged g where g.stop is not null
            union all
            select c.* from judged g, lateral (values
                ('unserved', g.unserved), ('sequence', g.behind), ('resource', g.unfit),
                (case when g.concurrency - coalesce(g.running, 0) <= g.room then 'group_at_limit' else 'group_throttled' end, g.open - g.room)
            ) c where g.stop is null
            union all
            select case when q.concurrency - whole.running <= whole.room then 'queue_at_limit' else 'queue_throttled' end, sum(least(g.open, g.room)) - whole.room
            from judged g where g.stop is null
        ) c(cause, jobs) where c.jobs > 0 group by c.cause
    ) c;
end $$;


--
-- Name: _count_suspended(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._count_suspended(queue text, most integer DEFAULT 10000) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return (select count(*) from (
        select from "evenkeel"._scheduled j where j.queue = queue and j.run_at >= "evenkeel"._never() order by j.run_at limit most) j);
end $$;


--
-- Name: _debounced_options(jsonb, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._debounced_options(options jsonb, duplicate jsonb) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
    select jsonb_strip_nulls(options || jsonb_build_object(
        'deadline', duplicate -> 'deadline', 'deadline_ms', duplicate -> 'deadline_ms',
        'sequence_key', duplicate -> 'sequence_key', 'keys_are_final', duplicate -> 'keys_are_final', 'uses', duplicate -> 'uses'))
$$;


--
-- Name: _debounced_run_at(timestamp with time zone, timestamp with time zone, timestamp with time zone, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._debounced_run_at(created_at timestamp with time zone, run_at timestamp with time zone, wanted timestamp with time zone, options jsonb) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    select greatest(run_at, least(wanted, created_at + "evenkeel"._from_ms(options -> 'max_wait_ms')))
$$;


--
-- Name: _decide_outcomes(bigint[], bigint[], text[], text[], double precision[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._decide_outcomes(ids bigint[], claims bigint[], endings text[], errors text[], delays double precision[]) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    decided record;
begin
    with ended as materialized (
        select r.*, e.ending, case when e.ending not in ('snoozed_resource', 'suspended') then e.error end as error,
            case when e.ending = 'suspended' then coalesce(r.options, '{}') || jsonb_build_object('waits', e.error::jsonb)
                when e.ending in ('batch_failed', 'lost') and r.batch is not null then coalesce(r.options, '{}') || '{"alone": true}'
                when e.ending in ('snoozed', 'snoozed_group', 'snoozed_resource') then coalesce(r.options, '{}')
                    || jsonb_build_object('snoozes', coalesce((r.options -> 'snoozes')::bigint, 0) + 1, 'delay_cause', 'snooze')
                else r.options - 'delay_cause' end as next_options,
            -- Failures count since the last step that was stored.
            case when r.attempt > 1 and "evenkeel"._has_stepped(r.id, r.claim) then 1 else r.attempt end as counted_attempt,
            case when e.ending = 'snoozed_resource' or (e.ending = 'snoozed_group' and r.group_key <> '') then 0 else e.delay end as delay,
            e.ending <> 'interrupted' and "evenkeel"._runs_at_most_once(r.worker_id, r.queue, r.kind) as is_spent
        from unnest(ids, claims, endings, errors, delays) e(id, claim, ending, error, delay), "evenkeel"._running r
        -- A plain `=` would let a plan that was made for an empty table scan all of it.
        where e.ending <> 'succeeded' and r.id = any(array[e.id]) and r.claim = e.claim
    ), examined as (
        select j.*, c.job_id is not null as is_completed, c.output as completed_output,
            c.job_id is null and j.ending = 'output_omitted' as lacks_output,
            c.job_id is null and j.ending <> 'output_omitted' and (j.is_spent or j.ending in ('failed', 'gave_up')
                or (j.ending = 'lost' and ("evenkeel"._is_suspect(j.rescues) or j.attempts_allowed = 1))) as is_failure
        from ended j left join lateral (
            select * from "evenkeel"._completion c where c.job_id = j.id and c.claim = j.claim limit 1
        ) c on true
    ), judged as (
        select j.*, j.counted_attempt - (not j.is_failure)::int as attempts_used, j.rescues + (j.ending = 'lost')::int as rescued,
            case
                when j.is_completed or j.lacks_output then 'succeeded'
                when j.cancelling then 'cancelled'
                when j.ending = 'gave_up' or j.is_spent or (j.is_failure and j.counted_attempt >= j.attempts_allowed) then 'dead'
            end as final_state,
            case when j.ending = 'suspended' then "evenkeel"._never() else now + make_interval(secs => coalesce(j.delay, case
                when j.ending = 'failed' then "evenkeel"._backoff(j.counted_attempt)
                -- A job that keeps being lost may be what kills its process. The jitter spreads out the suspects.
                when j.ending = 'lost' and j.rescues > 0 then "evenkeel"._backoff(j.rescues + 1)
                else 0
            end)) end as next_run_at
        from examined j
    ), completions as (
        delete from "evenkeel"._completion c where c.job_id = any(array(select j.id from judged j where j.is_completed))
    ), failures as (
        insert into "evenkeel"._failure (job_id, claim, failed_at, attempt, error, error_hash)
        select j.id, j.claim, now, j.counted_attempt,
            case when not e.is_long then told.error end, case when e.is_long then "evenkeel"._store_error(told.error) end
        from judged j, lateral (
            select case
                when j.is_spent and j.ending <> 'gave_up'
                then coalesce(j.error, 'the job was snoozed') || ' (it runs at most once, and so is not started again)'
                when not j.is_failure then j.error || ' (no attempt was used)'
                else j.error
            end as error
        ) told, lateral (select octet_length(told.error) > 256 as is_long) e
        where j.is_failure or (j.ending in ('lost', 'batch_failed') and not j.is_completed)
    ), amended as (
        update "evenkeel"._running r
        set attempt = j.counted_attempt, rescues = j.rescued,
            options = case when j.lacks_output then coalesce(j.options, '{}') || jsonb_build_object('output_error', j.error) else j.options end
        from judged j
        where r.id = any(array[j.id]) and j.final_state is not null and (j.counted_attempt <> j.attempt or j.rescued <> j.rescues or j.lacks_output)
    ), returned as (
        delete from "evenkeel"._running r where r.id = any(array(select j.id from judged j where j.final_state is null))
    ), ready as (
        insert into "evenkeel"._ready (
            lane, id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, false, j.options),
            j.id, j.created_at, now, j.next_options, j.attempts_used, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is null and j.next_run_at <= now
    ), scheduled as (
        insert into "evenkeel"._scheduled (
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, j.next_run_at, j.next_options, j.attempts_used, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is null and j.next_run_at > now
    ), announced as materialized (
        select count(*) as jobs,
            case when bool_or(j.next_run_at <= now or j.ending = 'lost') then "evenkeel"._announce(j.queue) end,
            "evenkeel"._announce_due(j.queue, min(j.next_run_at) filter (where j.final_state is null and j.next_run_at > now))
        from judged j group by j.queue
    )
    select (select coalesce(sum(a.jobs), 0) from announced a) as jobs,
        array(select j.id from judged j where j.final_state is null and j.ending = 'suspended') as suspended_ids,
        array_agg(j.id) as ids, array_agg(j.claim) as claims, array_agg(j.final_state) as states, array_agg(j.completed_output::text) as outputs
    into decided from (select * from judged j where j.final_state is not null order by j.id) j;

    if decided.suspended_ids <> '{}' then
        perform "evenkeel"._begin_suspensions(decided.suspended_ids);
    end if;
    if decided.ids is not null then
        perform "evenkeel"._end_running(decided.ids, decided.claims, decided.states, decided.outputs, null, null, now, are_freed => true);
    end if;
    return decided.jobs;
end $$;


--
-- Name: _declare(bigint, timestamp with time zone, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._declare(worker_id bigint, INOUT since timestamp with time zone, declarations jsonb, OUT changes jsonb) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    is_start boolean := since is null;
begin
    -- The worker does not declare again under this identity.
    perform "evenkeel"._commit_durably(), "evenkeel"._lock_declarers();
    if not "evenkeel"._is_joined(worker_id) then
        raise object_not_in_prerequisite_state using message = 'cannot store the worker''s declarations: it has lost its lease';
    end if;

    -- A start is the latest even if the clock has been set back.
    since := coalesce(since, greatest(
        clock_timestamp(), (select max(d.since) from "evenkeel"._declarer d) + '1 microsecond',
        (select max(d.since) from "evenkeel"._declared d) + '1 microsecond'));
    insert into "evenkeel"._declarer (worker_id, since, settings, schedules, subscriptions)
    values (worker_id, since, declarations -> 'settings', declarations -> 'schedules', declarations -> 'subscriptions')
    on conflict do nothing;
    changes := "evenkeel"._apply_declarations(declarations -> 'schedules' <> '[]');

    perform "evenkeel"._raise_fault('declare a tier', "evenkeel"._tiers_fault(tiered.queue))
    from (select distinct c ->> 'queue' from jsonb_array_elements(changes) c where is_start and c ->> 'scope' = 'tier') tiered(queue);
end $$;


--
-- Name: _declare_dead(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._declare_dead(worker_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    update "evenkeel"._worker w set dead = true
    where w.id = any(array(select known.id from "evenkeel"._worker known where known.id = any(worker_ids) and not known.dead for no key update skip locked));
    if found then
        perform pg_notify("evenkeel"._channel(), 'poll');
    end if;
end $$;


--
-- Name: _declare_kinds(json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._declare_kinds(kinds json) RETURNS void
    LANGUAGE sql
    AS $$
    insert into "evenkeel"._kind as k
    select * from json_populate_recordset(null::"evenkeel"._kind, kinds)
    on conflict (queue, kind) do update set
        max_attempts = excluded.max_attempts, hold_sequence = excluded.hold_sequence, at_most_once = excluded.at_most_once,
        on_dead_queue = excluded.on_dead_queue, on_dead_kind = excluded.on_dead_kind, on_dead_priority = excluded.on_dead_priority,
        names = excluded.names
    where k is distinct from excluded
$$;


--
-- Name: _deduplicate(timestamp with time zone, boolean, bigint[], text[], text[], text[], text[], smallint[], timestamp with time zone[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._deduplicate(now timestamp with time zone, notify boolean, OUT answers bigint[], INOUT ids bigint[], INOUT queues text[], INOUT kinds text[], INOUT group_keys text[], INOUT payloads text[], INOUT priorities smallint[], INOUT run_ats timestamp with time zone[], INOUT options jsonb[]) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    keys bytea[];
    -- The places of the jobs that share the key: all, the first, and the last that debounces.
    places int[];
    first int;
    latest int;
    place int;
    holder "evenkeel"._key_holder;
    -- Of the holders that were ready.
    locked_queues text[];
begin
    answers := ids;
    run_ats := array(
        select greatest(j.run_at, now + "evenkeel"._from_ms(j.options -> 'debounce_ms')) from unnest(run_ats, options) j(run_at, options));

    -- Every caller takes its keys in this order, so that no two deadlock. The kind comes last, since a renaming changes it.
    for keys, places, first, latest in
        select scoped.keys, array_agg(j.place), min(j.place), max(j.place) filter (where j.options ? 'debounce_ms')
        from unnest(queues, kinds, group_keys, options) with ordinality j(queue, kind, group_key, options, place),
            "evenkeel"._scoped_keys(j.queue, j.kind, j.group_key, j.options) scoped,
            lateral (
                select j.group_key collate "C" as group_key, (j.options ->> 'unique_key') collate "C" as unique_key,
                    -- Missed ticks come in one call, and each may begin a period of its own.
                    case when j.options ? 'unique_for_ms' then j.options -> 'tick_us' end as tick
            ) key
        where j.options ? 'unique_key'
        group by key.group_key, key.unique_key, scoped.keys, key.tick
        order by key.group_key, key.unique_key, scoped.keys, key.tick
    loop
        holder := "evenkeel"._take_keys(keys, ids[first], options[first]);
        foreach place in array places loop
            answers[place] := holder.id;
        end loop;

        if holder.id = ids[first] and latest > first then
            payloads[first] := payloads[latest];
            run_ats[first] := "evenkeel"._debounced_run_at(now, run_ats[first], run_ats[latest], options[latest]);
            options[first] := "evenkeel"._debounced_options(options[first], options[latest]);
        elsif holder.state is not null then
            place := coalesce(latest, first);
            perform "evenkeel"._absorb_duplicate(holder, queues[place], kinds[place], payloads[place], run_ats[place], options[place], notify);
        end if;

        if holder.state = 'ready' then
            locked_queues := array_append(locked_queues, holder.queue);
        end if;
    end loop;

    -- Claims pass over a job while it is locked, and must come back for it.
    if notify and locked_queues is not null then
        perform "evenkeel"._announce(q.name)
        from (select distinct unnest(locked_queues)) q(name);
    end if;

    if answers <> ids then
        select array_agg(j.id), array_agg(j.queue), array_agg(j.kind), array_agg(j.group_key), array_agg(j.payload),
            array_agg(j.priority), array_agg(j.run_at), array_agg(j.options)
        into ids, queues, kinds, group_keys, payloads, priorities, run_ats, options
        from unnest(answers, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options)
            j(answer, id, queue, kind, group_key, payload, priority, run_at, options)
        where j.answer = j.id;
    end if;
end $$;


--
-- Name: _delay_cause(jsonb, integer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delay_cause(options jsonb, attempt integer, rescues integer) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select coalesce(options ->> 'delay_cause', case when attempt + rescues > 0 then 'backoff' else 'delay' end)
$$;


--
-- Name: _delay_suspects(tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delay_suspects(places tid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    job record;
    due_at timestamptz;
    first_due_at timestamptz;
begin
    for job in select j.ctid, j.id, j.queue from "evenkeel"._ready j where j.ctid = any(places) loop
        due_at := now + interval '50 ms' + random() * least(interval '30 seconds', greatest(interval '0', now - (
            select f.failed_at from "evenkeel"._failure f where f.job_id = job.id order by f.claim desc limit 1)));
        perform "evenkeel"._make_scheduled(array[job.ctid], due_at);
        first_due_at := least(first_due_at, due_at);
    end loop;
    perform "evenkeel"._announce_due(job.queue, first_due_at);
end $$;


--
-- Name: _delete_finished_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_finished_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    forgotten bigint[];
    error_hashes bytea[];
begin
    perform "evenkeel"._leave_sequences(job_ids, by_operator => true);
    with deleted as (
        delete from "evenkeel"._finished j where j.id = any(job_ids)
        returning j.id, case when j.payload is null then "evenkeel"._delete_large_payload(j.id, j.created_at) end
    )
    select coalesce(array_agg(deleted.id), '{}') into forgotten from deleted;

    with deleted as (
        delete from "evenkeel"._failure f where f.job_id = any(forgotten) returning f.error_hash
    )
    select array_agg(distinct f.error_hash) into error_hashes from deleted f where f.error_hash is not null;
    perform "evenkeel"._delete_unused_errors(error_hashes) where error_hashes is not null;
    delete from "evenkeel"._progress p where p.job_id = any(forgotten);
    perform "evenkeel"._forget_workflows(forgotten) where forgotten <> '{}';
    return forgotten;
end $$;


--
-- Name: _delete_idle_accounts(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_idle_accounts(batch integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    accounts tid[] := array(select a.ctid from "evenkeel"._account a tablesample system ("evenkeel"._sample_of('"evenkeel"._account')));
    flows tid[] := array(select f.ctid from "evenkeel"._flow f tablesample system ("evenkeel"._sample_of('"evenkeel"._flow')));
    books bigint[] := array(select a.book from "evenkeel"._account a where a.ctid = any(accounts) union select f.book from "evenkeel"._flow f where f.ctid = any(flows));
    queue_id int;
    q "evenkeel"._queue;
    idle tid[];
    has_more boolean := false;
begin
    for queue_id in
        select stored.id from "evenkeel"._queue stored
        where stored.book = any(books) or (select true from "evenkeel"._unread_mail(stored) limit 1)
            or (select a.wake_at from "evenkeel"._account a where a.book = stored.book and not a.has_jobs order by a.wake_at limit 1) <= now
    loop
        continue when not pg_try_advisory_xact_lock("evenkeel".lock_class(), queue_id);
        q := (select stored from "evenkeel"._queue stored where stored.id = queue_id);
        has_more := ("evenkeel"._read_mail(null, q)).is_behind or has_more;
        perform "evenkeel"._close_dry_accounts(q.book, accounts, flows);

        idle := array(
            select a.ctid from "evenkeel"._account a where a.book = q.book and not a.has_jobs and a.wake_at <= clock_timestamp() order by a.wake_at limit batch);
        has_more := has_more or cardinality(idle) = batch;
        -- A debt is kept for as long as there are rivals to pay it to, and what a running job was expected to take until it ends.
        delete from "evenkeel"._account a
        where a.ctid = any(idle) and not exists (select from "evenkeel"._running r where r.group_key = a.group_key and r.queue_id = q.id)
            and (select bool_and(r.rivals_since is null) is not false or max(r.vtime) + 1 >= a.vtime or not exists (
                select from "evenkeel"._running j where j.queue_id = q.id
            ) from "evenkeel"._round r where r.book = a.book and r.pool = a.pool);
        update "evenkeel"._account a set wake_at = now + interval '10 seconds' where a.ctid = any(idle);
    end loop;

    -- A queue that has no row has no lock either, and nobody reads its mail.
    delete from "evenkeel"._mail m where m.ctid = any(array(
        select unread.ctid from "evenkeel"._mail unread tablesample system ("evenkeel"._sample_of('"evenkeel"._mail'))
        where not exists (select from "evenkeel"._queue stored where stored.name = unread.queue)
            and not exists (select from unnest(unread.arrivals) l, "evenkeel"._first_in(l.lane))
        limit 100));
    perform "evenkeel"._delete_idle_waiters(array(select w.ctid from "evenkeel"._waiter w tablesample system ("evenkeel"._sample_of('"evenkeel"._waiter'))));
    return has_more;
end $$;


--
-- Name: _delete_idle_waiters(tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_idle_waiters(waiters tid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    with deleted as (
        delete from "evenkeel"._waiter w where w.ctid = any(array(
            select dry.ctid from "evenkeel"._waiter dry
            where dry.ctid = any(waiters) and (dry.granted_until < clock_timestamp() - interval '1 minute' or not exists (select from "evenkeel"._first_in(dry.lane)))
            for update skip locked))
        returning w.*
    )
    -- Those behind it may fit now.
    insert into "evenkeel"._recheck (queue_id, resource_id, keys, due_at)
    select w.queue_id, w.resource_id, array_agg(distinct w.key), now() from deleted w
    where exists (select from "evenkeel"._waiter other where other.resource_id = w.resource_id and other.key = w.key and other.lane <> w.lane)
    group by w.queue_id, w.resource_id;
end $$;


--
-- Name: _delete_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    marked bigint[];
begin
    with stopping as (
        update "evenkeel"._running r set options = coalesce(r.options, '{}') || '{"deleted": true}'
        where r.id = any(job_ids) and r.options -> 'deleted' is null
        returning r.id
    )
    select array_agg(stopping.id) into marked from stopping;

    perform "evenkeel"._delete_trees(array(select unnest(job_ids) except select r.id from "evenkeel"._running r where r.id = any(job_ids)));
    perform "evenkeel"._cancel_jobs(job_ids);
    return marked || "evenkeel"._delete_finished_jobs(job_ids);
end $$;


--
-- Name: _delete_large_payload(bigint, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_large_payload(job_id bigint, created_at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
#variable_conflict use_variable
begin
    delete from "evenkeel"._payload p where p.job_id = job_id and p.created_at = created_at;
end $$;


--
-- Name: _delete_leftovers(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_leftovers(batch integer) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    queue record;
    has_more boolean;
    snoozes int;
    buckets tid[];
begin
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -1) then
        return false;
    end if;
    -- An installation without workers has no other upkeep.
    has_more := ("evenkeel"._expire_overdue() <= 0) is true;
    has_more := (("evenkeel"._run_due_errands()).next_seconds <= 0) is true or has_more;
    has_more := "evenkeel"._forward_notes(batch) = batch or has_more;

    -- Queues that have workers get their notes read. No lock is waited for here, so the order does not matter.
    for queue in
        with recursive noted(name) as (
            select '' collate "C"
            union all
            select following.queue from noted, lateral (
                select n.queue from "evenkeel"._note n where n.queue > noted.name order by n.queue limit 1
            ) following
        )
        select "evenkeel"._try_queue_id(noted.name) as id, noted.name from noted
        where noted.name <> '' and not exists (
            select from "evenkeel"._queue q, "evenkeel"._worker w where q.name = noted.name and q.id = any(w.queue_ids))
    loop
        if pg_try_advisory_xact_lock("evenkeel".lock_class(), queue.id) then
            has_more := ("evenkeel"._read_notes(queue.name)).has_more or has_more;
        end if;
    end loop;

    has_more := "evenkeel"._delete_idle_accounts(batch) or has_more;
    perform "evenkeel"._recheck_overdue_lines('0');

    delete from "evenkeel"._snooze s
    where s.ctid = any(array(
        select ended.ctid from "evenkeel"._snooze ended where ended.until < now order by ended.until limit batch for update skip locked));
    get diagnostics snoozes = row_count;

    -- A claim may wait for these rows, so they come last.
    buckets := array(
        select b.ctid from "evenkeel"._bucket b where b.check_at < now order by b.check_at limit batch for update skip locked);
    delete from "evenkeel"._bucket b where b.ctid = any(buckets) and b.refilled_at < now;
    update "evenkeel"._bucket b set check_at = b.refilled_at where b.ctid = any(buckets);
    return has_more or batch in (snoozes, cardinality(buckets));
end $$;


--
-- Name: _delete_trees(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_trees(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    perform "evenkeel"._close_edges(job_ids);
    perform "evenkeel"._add_errands('delete', array(select c.id from unnest(job_ids) j(id), "evenkeel"._children_of(j.id) c));
end $$;


--
-- Name: _delete_unused_errors(bytea[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete_unused_errors(hashes bytea[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    unused tid[];
begin
    -- Only a statement after the lock, with a snapshot of its own, sees every failure.
    if current_setting('transaction_isolation') = 'read committed' then
        unused := array(
            select e.ctid from "evenkeel"._error e
            where e.hash = any(hashes) and not exists (select from "evenkeel"._failure f where f.error_hash = e.hash)
            for update skip locked);
        delete from "evenkeel"._error e
        where e.ctid = any(unused) and not exists (select from "evenkeel"._failure f where f.error_hash = e.hash);
    end if;
end $$;


--
-- Name: _departed_declarers(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._departed_declarers() RETURNS TABLE(worker_id bigint)
    LANGUAGE sql STABLE
    AS $$
    select d.worker_id from "evenkeel"._declarer d where d.worker_id not in (select w.id from "evenkeel"._worker w where not w.dead)
$$;


--
-- Name: _drop_errands(bigint[], text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._drop_errands(job_ids bigint[], actions text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    delete from "evenkeel"._errand spent
    where current_setting('transaction_isolation') = 'read committed' and spent.ctid = any(array(
        select e.ctid from "evenkeel"._errand e where e.job_id = any(job_ids) and e.action = any(actions) for update skip locked));
end $$;


--
-- Name: _due_in_turn(text, text, timestamp with time zone, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._due_in_turn(source text, queue text, now timestamp with time zone, batch integer) RETURNS tid[]
    LANGUAGE plpgsql
    AS $_$
declare
    rows_due text := format(
        '(select *, "evenkeel"._due_slot(due_at, group_key) as slot from (%s) source where due_at <= $2)', source);
    minute bigint := "evenkeel"._due_slot(now, '') >> 32;
    -- The slots of this minute and the last are recent.
    first_recent bigint := (minute - 1) << 32;
    places tid[];
    has_old boolean;
    slots bigint[];
    walked tid[];
begin
    execute format(
        'select array_agg(place), min(slot) < $4 from (select * from %s r order by due_at limit $3 for update skip locked) r',
        rows_due)
    into places, has_old using queue, now, batch, first_recent;
    if coalesce(cardinality(places), 0) <= 1 then
        return coalesce(places, '{}');
    end if;

    if cardinality(places) = batch then
        -- Recent slots have a walk of their own, so that an old backlog makes no new row late.
        slots := "evenkeel"._walk_due_slots(rows_due, queue, now, 'recent', first_recent, (minute + 1) << 32, batch / (1 + (has_old is true)::int));
        if has_old then
            slots := slots || "evenkeel"._walk_due_slots(rows_due, queue, now, 'old', 0, first_recent, batch - cardinality(slots));
        end if;
        execute format($query$
            select array(
                select first.place from unnest($3) s(slot), lateral (
                    select * from %s r where r.slot between s.slot and s.slot order by r.slot, r.due_at limit $4 for update skip locked
                ) first)
            $query$, rows_due)
        into walked using queue, now, slots, batch / (cardinality(slots) + 1) + 1;
    end if;

    -- The groups that a walk has reached go first, since it will not come back to them soon. A batch may fill up with bytes within
    -- one round, so small rows tend to come first, and large ones have a chance.
    execute format($query$
        select array(
            select r.place from (
                select found.place, bool_or(found.is_walked) from (select unnest($2), false union all select unnest($3), true) found(place, is_walked)
                group by found.place
            ) due(place, is_walked), lateral (select * from (%s) r where r.place = due.place offset 0) r
            order by row_number() over (partition by r.group_key order by r.due_at, r.place),
                bool_or(due.is_walked) over (partition by r.group_key) desc, r.size * random()
            limit $4)
        $query$, source)
    into places using queue, places, walked, batch;
    return places;
end $_$;


--
-- Name: _due_schedules(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._due_schedules(batch integer) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz;
    places tid[];
    schedules json;
    changes jsonb := '[]';
begin
    if exists (select from "evenkeel"._departed_declarers()) then
        if pg_try_advisory_xact_lock('"evenkeel"._declarer'::regclass::oid::int, 0) then
            changes := "evenkeel"._withdraw_declarations();
        end if;
    end if;

    now := clock_timestamp();
    places := "evenkeel"._due_in_turn(
        'select ctid as place, group_key, due_at, octet_length(payload) as size from "evenkeel"._schedule', null, now, batch);
    with due as materialized (
        select turn.*, s.declared_by = '{}' as is_stale, json_build_object(
            'group_key', s.group_key, 'name', s.name, 'declared', s.declared, 'version', s.xmin::text,
            'cron', s.cron, 'time_zone', s.time_zone, 'every_ms', s.every_ms, 'missed_ticks', s.missed_ticks,
            'overlap', s.overlap, 'settled_until', s.settled_until, 'payload_bytes', octet_length(s.payload)) as schedule
        from unnest(places) with ordinality turn(place, number), "evenkeel"._schedule s where s.ctid = turn.place
    ), deleted as (
        delete from "evenkeel"._schedule s where s.ctid = any(array(select d.place from due d where d.is_stale))
    )
    select coalesce(json_agg(d.schedule order by d.number), '[]') into schedules from due d where d.is_stale is not true;

    return json_build_object(
        'now', now,
        'schedules', schedules,
        'batch_bytes', "evenkeel"._batch_bytes(),
        'changes', changes,
        -- A row that someone holds must neither hide the next one, nor have workers spin.
        'rest_seconds', least(
            (select 0.25 from "evenkeel"._schedule s where s.due_at <= now order by s.due_at limit 1),
            (select date_part('epoch', s.due_at - now) from "evenkeel"._schedule s where s.due_at > now order by s.due_at limit 1)));
end $$;


--
-- Name: _due_slot(timestamp with time zone, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._due_slot(due_at timestamp with time zone, group_key text) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    select case when due_at between '1970-01-01 00:00+00' and '6000-01-01 00:00+00' then
        floor(date_part('epoch', due_at - '1970-01-01 00:00+00') / 60)::bigint << 32 | (hashtext(group_key) & 4294967295)
    end
$$;


--
-- Name: _earlier_jobs_are_back_at(integer, text, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._earlier_jobs_are_back_at(queue_id integer, group_key text, job_id bigint) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    patience constant interval := '1 second';
    now timestamptz := clock_timestamp();
begin
    return (
        select max(r.started_at) filter (where r.id < job_id and r.started_at > now - patience) + patience
        from "evenkeel"._running r
        where r.group_key = any(array['', group_key]) and r.queue_id = queue_id and r.options -> 'sequence_key' is null);
end $$;


--
-- Name: _edit_jobs(bigint[], jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._edit_jobs(job_ids bigint[], edit jsonb) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    to_queue text := edit ->> 'queue';
    companions bigint[] := '{}';
    sequence record;
begin
    job_ids := array(
        select named.id from unnest(job_ids) named(id), "evenkeel"._job_row(named.id) j
        where j.state = any(array(
            select s.state from "evenkeel"._states() s where s.stage in ('ready', 'scheduled') and (s.has_run_at or not edit ?| '{run_at,delay_seconds}'))));
    for sequence in
        select "evenkeel"._sequence_of(j.queue, j.group_key, j.options) as id, array_agg(named.id) as named_ids, array_agg(distinct j.kind) as kinds
        from unnest(job_ids) named(id), "evenkeel"._job_row(named.id) j where j.queue <> to_queue and j.options ? 'sequence_key' group by 1
    loop
        declare
            members bigint[] := "evenkeel"._lock_sequence(sequence.id, sequence.kinds, to_queue);
        begin
            if members is null then
                job_ids := array(select unnest(job_ids) except select unnest(sequence.named_ids));
            else
                companions := companions || array(select unnest(members) except select unnest(sequence.named_ids));
            end if;
        end;
    end loop;
    perform "evenkeel"._apply_edit(companions, jsonb_build_object('queue', to_queue)) where companions <> '{}';
    perform "evenkeel"._apply_edit(job_ids, edit);
    return job_ids || companions;
end $$;


--
-- Name: _empty_closed_pools(evenkeel._queue); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._empty_closed_pools(q evenkeel._queue) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    accounts int;
    arrivals "evenkeel"._arrival[];
begin
    with closed as (
        delete from "evenkeel"._account a where a.ctid = any(array(
            (select old.ctid from unnest(q.closed_pools) p(pool), lateral (
                select old.ctid from "evenkeel"._account old where old.book = q.book and old.pool = p.pool and old.vtime is null order by old.group_key limit 4000
            ) old)
            union all
            (select old.ctid from "evenkeel"._account old
            where old.book = q.book and old.vtime is not null and old.has_jobs and old.pool = any(q.closed_pools) order by old.wake_at)
            limit 4000))
        returning a.*
    ), flows as (
        delete from "evenkeel"._flow f where f.ctid = any(array(select f.place from closed a, "evenkeel"._flows_of(q.book, a.pool, a.group_key) f))
        returning (f.lane, f.kind, f.group_key, f.priority, f.floor, false)::"evenkeel"._arrival
    )
    select count(*), array(table flows) || array_agg((a.lane, a.kind, a.group_key, a.priority, a.floor, a.is_lone)::"evenkeel"._arrival)
        filter (where a.has_jobs and a.lane is not null)
    into accounts, arrivals from closed a;
    perform "evenkeel"._open_accounts(q, arrivals, null, null);
    update "evenkeel"._queue stored set closed_pools = null where stored.id = q.id and accounts < 4000;
    return accounts = 4000;
end $$;


--
-- Name: _end_completing_backends(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._end_completing_backends(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    holder int;
begin
    for holder in
        select l.pid from pg_locks l
        where l.locktype = 'advisory' and l.classid = '"evenkeel"._completion'::regclass and l.objsubid = 2
            and l.database = (select d.oid from pg_database d where d.datname = current_database())
            and l.objid = any(array(select "evenkeel"._completion_key(j.id)::oid from unnest(job_ids) j(id)))
    loop
        begin
            perform pg_terminate_backend(holder);
        exception when insufficient_privilege then
            null;
        end;
    end loop;
end $$;


--
-- Name: _end_gatherings(tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._end_gatherings(alarms tid[]) RETURNS void
    LANGUAGE sql
    AS $$
    with rung as (
        delete from "evenkeel"._recheck r where r.ctid = any(array(
            select due.ctid from "evenkeel"._recheck due where due.ctid = any(alarms) and due.resource_id is null for update skip locked))
        returning r.queue_id, r.gathering
    )
    insert into "evenkeel"._mail (queue, entries, arrivals)
    select (select q.name from "evenkeel"._queue q where q.id = r.queue_id), count(*), array_agg(r.gathering) from rung r group by r.queue_id
$$;


--
-- Name: _end_lease(bigint); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._end_lease(IN worker_id bigint, OUT done boolean)
    LANGUAGE plpgsql
    AS $$
begin
    commit;
    set transaction isolation level read committed;
    update "evenkeel"._worker w set abandoned_call = 9223372036854775807 where w.id = worker_id;
    commit and chain;

    select h.done into done from "evenkeel"._hand_back(worker_id, null, 'interrupted') h;
    if done then
        -- Slots that it freed last are now for others to fill.
        perform "evenkeel"._announce(q.name)
        from "evenkeel"._worker w join "evenkeel"._queue q on q.id = any(w.queue_ids)
        where w.id = worker_id;
        delete from "evenkeel"._worker w where w.id = worker_id;
    end if;
    commit;
end $$;


--
-- Name: _end_running(bigint[], bigint[], text[], text[], double precision[], integer[], timestamp with time zone, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._end_running(ids bigint[], claims bigint[], states text[], outputs text[], seconds double precision[], sharers integer[], now timestamp with time zone, are_freed boolean) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    moved int;
    followed bigint[];
    departures "evenkeel"._departure[];
begin
    -- One pass over the index, in place of a join. In sorted ids, width_bucket finds a row's place.
    with ended as (
        delete from "evenkeel"._running r
        where r.id = any(ids) and r.claim = claims[width_bucket(r.id, ids)] and states[width_bucket(r.id, ids)] in ('succeeded', 'dead', 'cancelled')
        returning r.started_at, states[width_bucket(r.id, ids)] as state, outputs[width_bucket(r.id, ids)] as output,
            r.queue_id, r.kinds_hash, r.expected, r.era is null as is_rider, coalesce(seconds[width_bucket(r.id, ids)], date_part('epoch', now - r.started_at)) as ran,
            r.id, r.created_at, r.run_at, r.options, r.attempt, r.rescues, r.priority,
            r.queue, r.kind, r.group_key, r.payload
    ), finished as (
        insert into "evenkeel"._finished (
            started_at, finished_at, state, output,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        -- A cast from text looks the label up in the catalog for each row.
        select j.started_at, now, case j.state when 'succeeded' then 'succeeded' else j.state::"evenkeel"._final_state end, j.output::json,
            j.id, j.created_at, j.run_at, j.options, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from ended j
    ), metered as (
        insert into "evenkeel"._usage_entry
        select now, j.queue, j.kind, array_agg(j.group_key), array_agg(greatest(j.ran, 0) / coalesce(sharers[width_bucket(j.id, ids)], 1))
        from ended j where not are_freed group by j.queue, j.kind
    )
    select count(*), array_agg(j.id) filter (where j.state <> 'succeeded' or j.options ?| '{sequence_key,unique_key,deadline,deleted,parent,awaited}'),
        array_agg((j.id, j.queue_id, j.kinds_hash, j.queue, j.group_key, j.options ? 'uses', j.started_at, j.expected, j.ran)::"evenkeel"._departure)
            filter (where j.options ? 'uses' or (not j.is_rider and "evenkeel"._needs_receipt(j.started_at, j.expected, j.ran)))
    into moved, followed, departures from ended j;

    if departures is not null and not are_freed then
        perform "evenkeel"._free_places(departures);
    end if;
    if followed is not null then
        perform "evenkeel"._follow_job_ends(followed);
    end if;
    return moved;
end $$;


--
-- Name: _end_waiting(bigint[], evenkeel._final_state, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._end_waiting(job_ids bigint[], final_state evenkeel._final_state, error text) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    ended bigint[];
begin
    with scheduled as (
        delete from "evenkeel"._scheduled j where j.id = any(job_ids)
        returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    ), ready as (
        delete from "evenkeel"._ready j
        where j.ctid = any(array(select r.place from unnest(job_ids) named(id), "evenkeel"._ready_row(named.id) r))
        returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    ), waiting as (
        select * from scheduled union all select * from ready
    ), failures as (
        insert into "evenkeel"._failure (job_id, claim, failed_at, attempt, error)
        select j.id, "evenkeel"._next_claim_token(), now, j.attempt, error from waiting j where error is not null
    ), finished as (
        insert into "evenkeel"._finished (
            finished_at, state, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select now, final_state,
            j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
        from waiting j
    )
    select array_agg(j.id) into ended from waiting j;

    if ended is not null then
        perform "evenkeel"._follow_job_ends(ended);
    end if;
    return coalesce(ended, '{}');
end $$;


--
-- Name: _end_workflows(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._end_workflows(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    targets bigint[];
    awaited bigint[];
    unsuccessful bigint[];
    cancelled bigint[];
begin
    select array_agg(j.id), array_agg(j.id) filter (where j.options ? 'awaited'),
        array_agg(j.id) filter (where j.state <> 'succeeded'), array_agg(j.id) filter (where j.state = 'cancelled')
    into targets, awaited, unsuccessful, cancelled
    from (select f.id, f.state, f.options from "evenkeel"._finished f where f.id = any(job_ids) offset 0) j
    where j.state <> 'succeeded' or j.options ?| '{parent,awaited}';
    if targets is null then
        return;
    end if;

    perform "evenkeel"._close_edges_of_finished(targets);
    -- An older snapshot may lack an edge whose errand has already found the job unfinished.
    perform "evenkeel"._add_errands('watch', awaited) where current_setting('transaction_isolation') <> 'read committed';
    -- Only a job that has not succeeded can have ended while it was suspended.
    perform "evenkeel"._drop_errands(unsuccessful, '{wake}') where unsuccessful is not null;
    if cancelled is not null then
        -- An unfinished child cancels its own children as it ends, when it can add no more. A finished one cannot, and so is passed through.
        perform "evenkeel"._add_errands('cancel', array(
            with recursive tree(id, has_finished) as (
                select unnest(cancelled), true
                union
                select c.id, (select true from "evenkeel"._finished f where f.id between c.id and c.id order by f.id limit 1)
                from tree, "evenkeel"._children_of(tree.id) c where tree.has_finished
            )
            select tree.id from tree where tree.has_finished is null));
    end if;
end $$;


--
-- Name: _enforce_quotas(text[], text[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._enforce_quotas(queues text[], group_keys text[], options jsonb[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    q record;
    over record;
begin
    for q in
        select stored.id, stored.name
        from (select distinct unnest(queues)) named(name), lateral (select * from "evenkeel"._queue stored where stored.name = named.name limit 1) stored
        where (select true from "evenkeel"._limit l where l.queue_id = stored.id and l.max_waiting is not null limit 1)
    loop
        -- One statement finds the streams and counts, so that it misses no job that is moving.
        with streams as materialized (select s.every from "evenkeel"._streams_in_use(q.name) s)
        select g.* into over
        from (
            select g.*, quota.max_waiting from (
                select j.group_key, count(*) as jobs from unnest(queues, group_keys, options) j(queue, group_key, options)
                where j.queue = q.name and j.group_key <> '' and (j.options ?| '{parent,dead_job,tick_us}') is not true group by j.group_key
            ) g
            left join lateral (select m.tier from "evenkeel"._tier_member m where m.group_key = g.group_key limit 1) m on true,
            "evenkeel"._quota_of(q.id, m.tier, g.group_key) quota
            where quota.max_waiting is not null offset 0
        ) g
        where g.jobs > g.max_waiting or exists (
            select from streams s, "evenkeel"._waiting_in(q.name, s.every, g.group_key) offset greatest(g.max_waiting - g.jobs, 0))
        limit 1;
        if found then
            raise sqlstate 'EK001' using message = format(
                'the group %s may have %s jobs waiting in the queue %s, and this call would give it more',
                to_json(over.group_key), over.max_waiting, to_json(q.name));
        end if;
    end loop;
end $$;


--
-- Name: _enqueue_follow_ups(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._enqueue_follow_ups(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._insert(
        array_agg(k.on_dead_queue), array_agg(k.on_dead_kind), array_agg(j.group_key),
        array_agg("evenkeel"._payload_of(j.id, j.created_at, j.payload)::text), array_agg(k.on_dead_priority), null, null,
        array_agg(jsonb_build_object('dead_job', jsonb_build_object('id', j.id, 'error', coalesce(
            (select f.error from "evenkeel"._failed_attempt f where f.job_id = j.id order by f.claim desc limit 1), '')))),
        true)
    from (
        -- The offset keeps the state out of the scan, where it would invite the index by age.
        select f.id, f.created_at, f.state, f.queue, f.kind, f.group_key, f.payload from "evenkeel"._finished f
        where f.id = any(job_ids) order by f.id offset 0
    ) j, lateral (
        select * from "evenkeel"._kind k where k.queue = j.queue and k.kind = j.kind limit 1
    ) k
    where j.state = 'dead' and k.on_dead_kind is not null
    having count(*) > 0;
end $$;


--
-- Name: _epoch_micros(timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._epoch_micros(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    select (date_part('epoch', moment) * 1e6)::bigint
$$;


--
-- Name: _erase_keys(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._erase_keys(group_key text, batch integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    erased int;
begin
    with recursive kinds(name) as (
        select ''::bytea
        union all
        select following.name from kinds, lateral (
            select substr(u.key, 1, position(decode('00', 'hex') in u.key) - 1) as name from "evenkeel"._unique u
            where u.key > kinds.name || decode('01', 'hex') order by u.key limit 1
        ) following
    )
    delete from "evenkeel"._unique doomed
    where doomed.key = any(array(
        select first.key
        from kinds, "evenkeel"._scoped_key(convert_from(kinds.name, 'UTF8'), group_key, '') scope(prefix), lateral (
            select u.key from "evenkeel"._unique u
            where u.key between scope.prefix and scope.prefix || decode('ff', 'hex') order by u.key limit batch
        ) first));
    get diagnostics erased = row_count;
    return erased;
end $$;


--
-- Name: _erase_schedules(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._erase_schedules(group_key text, batch integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $_$
#variable_conflict use_variable
declare
    of_group jsonb := jsonb_build_object('group_key', nullif(group_key, ''));
    erased int;
begin
    perform "evenkeel"._lock_declarers();
    update "evenkeel"._declarer d
    set schedules = jsonb_path_query_array(d.schedules, '$[*] ? (@.group_key != $group_key)', of_group)
    where d.schedules @> jsonb_build_array(of_group);

    -- By name, because a tick that this waits for moves the row.
    delete from "evenkeel"._schedule s
    using (
        select first.name, first.declared,
            sum(octet_length(first.payload)) over (order by first.name, first.declared rows unbounded preceding exclude current row)
                as bytes_before
        from "evenkeel"._schedule first
        where first.group_key = nullif(group_key, '') order by first.name, first.declared limit batch
    ) doomed
    where s.group_key = group_key and s.name = doomed.name and s.declared = doomed.declared
        and coalesce(doomed.bytes_before, 0) < "evenkeel"._batch_bytes();
    get diagnostics erased = row_count;
    return erased;
end $_$;


--
-- Name: _erase_settings(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._erase_settings(queue text, group_key text) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    queue_id int := "evenkeel"._lock_limits(queue);
    book bigint := (select q.book from "evenkeel"._queue q where q.id = queue_id);
begin
    -- A row of nulls clears every setting.
    perform "evenkeel"._set_limits(queue, 'group', group_key, to_jsonb(jsonb_populate_record(null::"evenkeel"._limit, '{}')));
    delete from "evenkeel"._bucket b where b.queue_id = queue_id and b.group_key = group_key;

    update "evenkeel"._mail m set
        arrivals = array(select l from unnest(m.arrivals) l where l.group_key <> group_key or exists (select from "evenkeel"._first_in(l.lane))),
        receipts = array(select j from unnest(m.receipts) j where j.group_key <> group_key)
    where m.queue = queue and "evenkeel"._is_mail_of(m, group_key);
    perform "evenkeel"._close_dry_accounts(book,
        array(select a.place from "evenkeel"._accounts_of(book, array[group_key]) a),
        array(select f.ctid from "evenkeel"._flow f where f.book = book and f.group_key = group_key));
    delete from "evenkeel"._account a where a.book = book and a.group_key = group_key and a.has_jobs::int = 0;
    -- A group that still has jobs begins anew in the ring.
    update "evenkeel"._account a set vtime = null, mean = null, weight = 1, wake_at = null where a.book = book and a.group_key = group_key;
    perform "evenkeel"._delete_idle_waiters(array(select w.ctid from "evenkeel"._waiter w where w.group_key = group_key));
end $$;


--
-- Name: _erase_usage(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._erase_usage(group_key text, batch integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    erased int;
begin
    perform pg_advisory_xact_lock('"evenkeel"._usage'::regclass::oid::int, 0);
    perform "evenkeel"._fold_usage(batch * 10, group_key);
    delete from "evenkeel"._usage u where u.ctid = any(array(
        select own.ctid
        from (select min(kept.day) as first, max(kept.day) as last from "evenkeel"._usage kept) kept, generate_series(0, kept.last - kept.first) d(later),
            lateral (select u.ctid from "evenkeel"._usage u where u.day = kept.first + d.later and u.group_key = group_key offset 0) own
        limit batch));
    get diagnostics erased = row_count;
    return erased;
end $$;


--
-- Name: _error_text(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._error_text(error text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    AS $$
declare
    bytes bytea := convert_to(error, 'UTF8');
    kept int := 16384;
begin
    if length(bytes) <= kept then
        return error;
    end if;
    while get_byte(bytes, kept) between 128 and 191 loop
        kept := kept - 1;
    end loop;
    return format('%s… (cut from %s bytes)', convert_from(substr(bytes, 1, kept), 'UTF8'), length(bytes));
end $$;


--
-- Name: _exchange(bigint, bigint, bigint[], bigint[], text[], text[], double precision[], double precision[], integer[], text[], integer, text[], integer[], integer, integer, integer, text); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._exchange(IN worker_id bigint, IN call_number bigint, IN ended_ids bigint[], IN ended_claims bigint[], IN endings text[], IN details text[], IN delays double precision[], IN seconds double precision[], IN sharers integer[], IN announced_queues text[], IN queue_id integer, IN served_kinds text[], IN served_attempts integer[], IN want integer, IN spare integer, IN group_slots integer, IN batches text, OUT recorded integer, OUT remarks text, OUT status text, OUT claim bigint, OUT due_seconds double precision, OUT jobs text)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    began_at timestamptz := now();
    reported record;
    taken record;
    due_at timestamptz;
    unused text;
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        commit;
        set transaction isolation level read committed;
    end if;

    recorded := 0;
    if cardinality(ended_ids) > 0 then
        if endings && '{snoozed_group,snoozed_resource}' then
            unused := set_config('synchronous_commit', 'off', true);
            perform "evenkeel"._record_snoozes(ended_ids, ended_claims, endings, details, delays);
            commit and chain;
        end if;
        unused := set_config('synchronous_commit', 'off', true);
        reported := "evenkeel"._record_reports(ended_ids, ended_claims, endings, details, delays, seconds, sharers);
        recorded := reported.recorded;
        if recorded < cardinality(ended_ids) or reported.faults is not null or 'succeeded' <> any(endings) then
            remarks := json_strip_nulls(json_build_object('postponed', reported.postponed, 'faults', array_remove(reported.faults, null),
                'final_states', "evenkeel"._read_final_states(ended_ids, ended_claims, endings)));
        end if;
        if cardinality(announced_queues) > 0 then
            perform "evenkeel"._announce(q.name) from unnest(announced_queues) q(name);
        end if;
        commit and chain;
    end if;

    if want > 0 then
        unused := set_config('synchronous_commit', 'off', true);
        taken := "evenkeel"._claim_jobs(
            queue_id, served_kinds, hashtextextended(served_kinds::text, 0), served_attempts, want, spare, worker_id, call_number, null, group_slots,
            batches::jsonb);
        -- Room that the reports have freed, and that this worker may not use, is for another.
        if taken.is_denied and coalesce(cardinality(taken.ids), 0) < recorded then
            perform "evenkeel"._announce(q.name) from "evenkeel"._queue q where q.id = queue_id;
        end if;
        commit and chain;

        status := taken.status;
        claim := taken.claim;
        due_at := taken.due_at;
        if taken.ids is not null then
            jobs := "evenkeel"._read_claimed_jobs(claim, taken.ids);
        end if;
    end if;

    -- No commit above waited for the disk, so nobody waits for it under the queue's lock. This one
    -- does, and covers them: no handler starts on a claim that a crash could forget. A commit waits
    -- only if it wrote something, and a row lock is the least that it can write.
    if jobs is not null or cardinality(ended_ids) > 0 then
        perform "evenkeel"._commit_durably() from "evenkeel"._worker w where w.id = worker_id for key share;
        if not found then
            jobs := null;
            status := 'unleased';
        end if;
    end if;
    commit;
    if jobs is not null and current_setting('statement_timeout') <> '0' then
        perform "evenkeel"._refuse_cut_wait(began_at);
    end if;
    due_seconds := date_part('epoch', due_at - clock_timestamp());
end $$;


--
-- Name: _expire_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._expire_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE sql
    AS $$
    select "evenkeel"._end_waiting(job_ids, 'dead', 'the job''s deadline passed while it was waiting to start')
$$;


--
-- Name: _expire_overdue(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._expire_overdue() RETURNS double precision
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    next_at timestamptz := (select d.check_at from "evenkeel"._deadline d order by d.check_at limit 1);
    overdue bigint[];
begin
    if next_at <= now then
        overdue := "evenkeel"._first_batch(array(
            select (select d.job_id from "evenkeel"._deadline d where d.ctid = due.place)
            from unnest("evenkeel"._due_in_turn(
                'select ctid as place, group_key, check_at as due_at, 1 as size from "evenkeel"._deadline', null, now, 1000)) due(place)));
        if overdue = '{}' then
            -- Others hold them all, perhaps for as long as a caller's transaction lasts.
            return 0.25;
        end if;

        perform "evenkeel"._expire_jobs(array(
            select j.id from "evenkeel"._scheduled j where j.id = any(overdue) for update skip locked
        ) || array(
            select j.id from "evenkeel"._ready j
            where j.ctid = any(array(select r.place from unnest(overdue) named(id), "evenkeel"._ready_row(named.id) r))
            for update skip locked
        ));

        -- A job that is running or locked may be waiting again later. It goes to the back, out of the others' way.
        delete from "evenkeel"._deadline d
        where d.job_id = any(overdue) and (select j.state from "evenkeel"._locate_job(d.job_id) j) is null;
        update "evenkeel"._deadline d set check_at = now + interval '5 seconds' where d.job_id = any(overdue);
        next_at := (select d.check_at from "evenkeel"._deadline d order by d.check_at limit 1);
    end if;
    return date_part('epoch', next_at - clock_timestamp());
end $$;


--
-- Name: _explain_group(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._explain_group(queue text, group_key text) RETURNS TABLE(job_id bigint, reason text, details jsonb)
    LANGUAGE plpgsql STABLE STRICT
    SET "TimeZone" TO 'UTC'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    q "evenkeel"._queue := "evenkeel"._queue_row(queue);
    streams "evenkeel"._queue_streams := "evenkeel"._streams_in_use(q.name);
    later record;
    standing record;
    ready int;
begin
    select count(*), (array_agg(j.id order by s.stream = any(streams.open) desc, j.priority desc, j.id))[1] into ready, job_id
    from unnest(streams.every) s(stream), lateral (
        select j.id, j.priority from "evenkeel"._ready j
        where j.lane between "evenkeel"._lane(s.stream, group_key) and "evenkeel"._past_lane(s.stream, group_key)
        order by j.lane, j.priority desc, j.id limit 1000
    ) j;
    select (array_agg(j.id order by j.run_at, j.id))[1] as first, count(*) filter (where j.is_failing) as failing,
        (array_agg(j.id order by j.run_at, j.id) filter (where j.is_failing))[1] as first_failing, min(j.run_at) filter (where j.is_failing) as retry_at,
        count(*) <= 1000 as is_exact
    into later from "evenkeel"._scheduled_in(q.name, group_key, 1001) j;
    job_id := coalesce(job_id, later.first_failing, later.first);

    return query
    select job_id, 'group_failing', jsonb_build_object(
        'jobs', least(later.failing, 1000), 'is_exact', later.is_exact, 'job', later.first_failing, 'until', later.retry_at, 'error', coalesce(
            (select f.error from "evenkeel"._failed_attempt f where f.job_id = later.first_failing order by f.claim desc limit 1), ''))
    where later.failing > 0;

    select * into standing from "evenkeel"._read_group_room(q, group_key, clock_timestamp());
    for reason, details in select e.reason, e.details from "evenkeel".explain(job_id) e loop
        -- Between a short job's end and the next claim there is room, which does not make the limit any less the cause.
        if reason = 'awaiting_slot' and ready > standing.room and "evenkeel"._recent_peak(q, group_key) >= standing.concurrency then
            reason := 'group_at_limit';
            details := "evenkeel"._limit_details(q.id, (select m.tier from "evenkeel"._tier_member m where m.group_key = group_key), group_key, standing.running);
        end if;
        continue when reason = 'not_due' and job_id = later.first_failing;
        return next;
    end loop;
end $$;


--
-- Name: _exposed_functions(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._exposed_functions() RETURNS SETOF regprocedure
    LANGUAGE sql STABLE
    AS $$
    select p.oid from pg_catalog.pg_proc p, pg_catalog.pg_class ours
    where ours.oid = '"evenkeel"._migration'::regclass and p.pronamespace = ours.relnamespace and p.proowner = ours.relowner
        and p.prosecdef and starts_with(p.proname, '_') and 'search_path=pg_catalog, pg_temp' = any(p.proconfig)
        -- Asked of another schema's function, this would fail if that is being dropped.
        and case when p.pronamespace = ours.relnamespace then has_function_privilege('public', p.oid, 'execute') end
    order by p.proname
$$;


--
-- Name: _fail_dependents(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fail_dependents(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    failed record;
    ended bigint[];
begin
    for failed in
        select p.id, p.state, array_agg(j.id) as dependents from unnest(job_ids) j(id), "evenkeel"._failed_prerequisite(j.id) p group by p.id, p.state
    loop
        ended := ended || "evenkeel"._end_waiting(failed.dependents, 'dead', format(
            'it was to run after job %s, which %s', failed.id, case failed.state when 'dead' then 'is dead' else 'was ' || failed.state end));
    end loop;
    return ended;
end $$;


--
-- Name: _failed_prerequisite(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._failed_prerequisite(job_id bigint) RETURNS TABLE(id bigint, state evenkeel._edge_state)
    LANGUAGE sql STABLE
    AS $_$
    select e.target_id, e.state from "evenkeel"._edge e
    where e.job_id = $1 and e.step = '' and e.state >= 'dead' and e.is_required order by e.state, e.place limit 1
$_$;


--
-- Name: _fan_out(text, text, text, timestamp with time zone, jsonb, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fan_out(topic text, group_key text, payload text, run_at timestamp with time zone, options jsonb, notify boolean) RETURNS TABLE(id bigint, queue text, kind text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
declare
    priority smallint;
begin
    -- One at a time, so that memory holds one copy of the payload however many subscribe.
    for queue, kind, priority in
        select s.queue, s.kind, s.priority from "evenkeel"._subscription s where s.topic = topic order by s.kind, s.queue
    loop
        id := ("evenkeel"._insert(
            array[queue], array[kind], array[coalesce(group_key, '')], array[payload], array[priority],
            case when run_at is not null then array[run_at] end, null,
            case when options is not null then array[options] end, notify
        ))[1];
        return next;
    end loop;
end $$;


--
-- Name: _fill_batch(refcursor); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fill_batch(jobs refcursor, OUT ids bigint[], OUT bytes bigint, OUT is_full boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    job_id bigint;
    job_bytes bigint;
begin
    ids := '{}';
    bytes := 0;
    loop
        is_full := bytes >= "evenkeel"._batch_bytes();
        exit when is_full;
        fetch jobs into job_id, job_bytes;
        exit when not found;
        ids := ids || job_id;
        bytes := bytes + coalesce(job_bytes, 0);
    end loop;
    close jobs;
end $$;


--
-- Name: _filter_changeable(text, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._filter_changeable(action text, job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    if action <> 'cancel' then
        return job_ids;
    end if;
    return array(
        select named.id from unnest(job_ids) named(id)
        where named.id not in (
            select r.id from "evenkeel"._running r where r.id = any(job_ids) and r.cancelling
            union all
            select j.id from "evenkeel"._finished j
            where j.id = any(job_ids) and (j.options -> 'sequence_key' is null
                or (select * from "evenkeel"._holds_sequence(j.queue, j.group_key, j.options, j.id)) is null)));
end $$;


--
-- Name: _filter_picks(evenkeel._claimer, tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._filter_picks(INOUT claimer evenkeel._claimer, INOUT picks tid[], OUT cut_key text, OUT has_set_aside boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    picked tid[] := picks;
    job record;
    unfit tid[];
    suspects tid[];
    has_suspect boolean := false;
    has_moves boolean := exists (select from "evenkeel"._kind_move);
    moving tid[];
begin
    picks := '{}';
    claimer.bytes_left := coalesce(claimer.bytes_left, "evenkeel"._batch_bytes());
    for job in
        select j.* from unnest(picked) with ordinality p(place, rank), lateral (
            select j.ctid, j.group_key, "evenkeel"._is_suspect(j.rescues) as is_suspect,
                (j.options ->> 'deadline')::timestamptz <= now or (j.options ? 'sequence_key' and j.id <> (
                    select h.job_id from "evenkeel"._sequence_head("evenkeel"._sequence_of(j.queue, j.group_key, j.options)) h)) as is_unfit,
                case when has_moves and j.options ? 'sequence_key' then "evenkeel"._awaits_move(j.queue, j.kind, j.group_key, j.options) end as is_moving,
                j.payload, j.options
            from "evenkeel"._ready j where j.ctid = p.place offset 0
        ) j
        -- In turns, so that a cut falls on all groups alike.
        order by row_number() over (partition by j.group_key order by p.rank), p.rank
    loop
        if claimer.bytes_left <= 0 then
            cut_key := job.group_key;
            exit;
        elsif job.is_unfit then
            unfit := unfit || job.ctid;
        elsif job.is_moving then
            moving := moving || job.ctid;
        elsif job.is_suspect and (has_suspect or not "evenkeel"._may_start_suspect(claimer)) then
            suspects := suspects || job.ctid;
        else
            picks := picks || job.ctid;
            claimer.bytes_left := claimer.bytes_left - "evenkeel"._payload_bytes(job.payload, job.options);
            has_suspect := has_suspect or job.is_suspect;
        end if;
    end loop;

    has_set_aside := unfit is not null or suspects is not null or moving is not null;
    if unfit is not null then
        -- No claim reads that lane. Upkeep ends those that are past their deadline.
        update "evenkeel"._ready j set lane = "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, true, null) where j.ctid = any(unfit);
    end if;
    if moving is not null then
        perform "evenkeel"._await_move(moving);
    end if;
    if suspects is not null then
        perform "evenkeel"._delay_suspects(suspects);
    end if;
end $$;


--
-- Name: _find_candidate_ids(text, evenkeel._filter); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._find_candidate_ids(source text, filter evenkeel._filter) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    AS $$
declare
    too_many constant int := 5000;
    ids bigint[];
begin
    if source = 'scheduled' and '' <> all(filter.group_keys) then
        ids := array(
            select j.id
            from "evenkeel"._scheduled_queues() q, unnest(filter.group_keys) g(key), "evenkeel"._scheduled_in(q.name, g.key, too_many) j
            limit too_many);
    elsif source = 'scheduled' and filter.queues is not null then
        ids := array(
            select j.id from unnest(filter.queues) q(name), lateral (
                select s.id from "evenkeel"._scheduled s where s.queue = q.name order by s.run_at limit too_many
            ) j limit too_many);
    elsif source = 'ready' and coalesce(filter.group_keys, filter.queues, filter.kinds) is not null then
        ids := array(
            select j.id
            from "evenkeel"._ready_streams() s, unnest(coalesce(filter.group_keys, '{null}')) g(key), lateral (
                select r.id from "evenkeel"._ready r
                where r.lane between coalesce("evenkeel"._lane(s.stream, g.key), s.stream)
                    and coalesce("evenkeel"._past_lane(s.stream, g.key), "evenkeel"._past_stream(s.stream))
                order by r.lane limit too_many
            ) j
            where (filter.queues is null or s.queue = any(filter.queues))
                and (filter.kinds is null or s.kind = any(filter.kinds))
            limit too_many);
    elsif source in ('finished', 'unsuccessful') then
        ids := array(
            select j.id
            from "evenkeel"._finished_queues() q(name), unnest(enum_range(null::"evenkeel"._final_state)) s(state), lateral (
                (select f.id from "evenkeel"._finished f
                where f.queue = q.name and f.state = s.state
                    and f.finished_at >= coalesce(filter.finished_since, '-infinity')
                    and f.finished_at < coalesce(filter.finished_before, 'infinity')
                order by f.finished_at limit too_many)
                union all
                -- Children that are kept only for their parents.
                (select f.id from "evenkeel"._finished f
                where filter.finished_since is not null and f.queue = q.name and f.state = s.state and f.finished_at <= '-infinity'
                order by f.finished_at limit too_many)
            ) j
            where (filter.queues is null or q.name = any(filter.queues))
                and (filter.states is null or s.state::text = any(filter.states))
            limit too_many);
    end if;
    return case when cardinality(ids) < too_many then ids end;
end $$;


--
-- Name: _find_jobs(evenkeel._filter, bigint, bigint, boolean, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._find_jobs(filter evenkeel._filter, low bigint, high bigint, newest_first boolean, want integer, OUT ids bigint[], OUT reached bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $_$
declare
    -- A call covers this many rows or this many ids, whichever goes further. Ids are free to count, but may be sparse.
    step_rows constant int := 5000;
    step_ids int := case when filter.payload_contains is null and filter.error_contains is null then 250000 else 0 end;
    direction text := case when newest_first then 'desc' else 'asc' end;
    -- Planned for each call, so that the branches and conditions that the filter does not need fall away.
    candidates text := format($query$
        (select * from "evenkeel"._job where stage = any($1) order by id %1$s)
        union all
        (select * from "evenkeel"._job where 'unsuccessful' = any($1) and final_state <> 'succeeded' order by id %1$s)
        union all
        (select * from "evenkeel"._job where cardinality($2) > 0 and id = any((select $2)::bigint[]) order by id %1$s)
        $query$, direction);
    conditions constant text := $query$
        id between $3 and $4
        and (($5).group_keys is null or group_key = any(($5).group_keys))
        and (($5).queues is null or queue = any(($5).queues))
        and (($5).kinds is null or kind = any(($5).kinds))
        and (($5).states is null or state = any(($5).states))
        and (($5).sequence_keys is null or options ->> 'sequence_key' = any(($5).sequence_keys))
        and (($5).parent_id is null or options -> 'parent' = to_jsonb(($5).parent_id))
        and (($5).worker_id is null or worker_id = ($5).worker_id)
        and (($5).created_since is null or created_at >= ($5).created_since)
        and (($5).created_before is null or created_at < ($5).created_before)
        and (($5).finished_since is null or finished_at >= ($5).finished_since)
        and (($5).finished_before is null or finished_at < ($5).finished_before)
        $query$;
    states text[] := coalesce(filter.states, array(select s.state from "evenkeel"._states() s));
    source text;
    walked text[] := '{}';
    shortlist bigint[];
    ahead bigint[];
    listed bigint[] := coalesce(filter.ids, '{}');
    payloads refcursor;
    last_read bigint;
begin
    if filter.parent_id is not null and filter.ids is null then
        listed := array(select c.id from "evenkeel"._children_of(filter.parent_id) c where c.id between low and high);
        filter.ids := '{}';
    end if;

    -- Each table that can hold a match is walked in the order of ids, unless it has a shortlist.
    for source in
        select distinct case when s.stage <> 'finished' or 'succeeded' = any(states) then s.stage else 'unsuccessful' end
        from "evenkeel"._states() s where s.state = any(states) and filter.ids is null and (filter.worker_id is null or s.stage = 'running')
    loop
        continue when source in ('scheduled', 'ready', 'running')
            and coalesce(filter.finished_since, filter.finished_before) is not null;
        shortlist := "evenkeel"._find_candidate_ids(source, filter);
        if shortlist is null then
            walked := walked || source;
        else
            listed := listed || shortlist;
        end if;
    end loop;

    execute format('select array(select id from (%s) j where id between $3 and $4 order by id %s limit $5)', candidates, direction)
    into ahead using walked, listed, low, high, step_rows;
    if cardinality(ahead) = step_rows and newest_first then
        reached := greatest(least(ahead[step_rows], ahead[1] - step_ids), low);
        low := reached;
    elsif cardinality(ahead) = step_rows then
        reached := least(greatest(ahead[step_rows], ahead[1] + step_ids), high);
        high := reached;
    end if;

    -- A search in payloads reads them, and so goes no further than a batch.
    if filter.payload_contains is not null then
        open payloads no scroll for execute format(
            'select id, "evenkeel"._payload_bytes(payload, options) from (%s) j where %s order by id %s', candidates, conditions, direction)
        using walked, listed, low, high, filter;
        select batch.ids[cardinality(batch.ids)] into last_read from "evenkeel"._fill_batch(payloads) batch where batch.is_full;
        reached := coalesce(last_read, reached);
        if newest_first then
            low := coalesce(last_read, low);
        else
            high := coalesce(last_read, high);
        end if;
    end if;

    execute format($query$
        select array(
            select id from (%s) j
            where %s
                and (($5).payload_contains is null or "evenkeel"._payload_of(id, created_at, payload)::jsonb @> ($5).payload_contains)
                and (($5).error_contains is null or "evenkeel"._has_failed_with(id, ($5).error_contains))
            order by id %s limit $6)
        $query$, candidates, conditions, direction)
    into ids using walked, listed, low, high, filter, want;
    reached := coalesce(ids[want], reached);
end $_$;


--
-- Name: _finish_attempts(bigint[], bigint[], text[], text[], double precision[], double precision[], integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._finish_attempts(ids bigint[], claims bigint[], endings text[], details text[], delays double precision[], seconds double precision[] DEFAULT NULL::double precision[], sharers integer[] DEFAULT NULL::integer[]) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    recorded int := "evenkeel"._end_running(ids, claims, endings, details, seconds, sharers, clock_timestamp(), are_freed => false);
    now timestamptz;
    departures "evenkeel"._departure[];
begin
    if ('succeeded' <> any(endings)) is not true then
        return recorded;
    end if;

    now := clock_timestamp();
    with ended as materialized (
        select j.id, j.queue_id, j.kinds_hash, j.queue, j.kind, j.group_key, j.options ? 'uses' as has_uses, j.started_at, j.expected,
            coalesce(e.ran, date_part('epoch', now - j.started_at)) as ran, e.ending, coalesce(e.sharers, 1) as sharers,
            e.ending <> 'put_back' and (e.ending <> 'interrupted' or coalesce(e.ran > 0, j.worker_id is null)) as has_started
        from unnest(ids, claims, endings, seconds, sharers) e(id, claim, ending, ran, sharers), lateral (
            select * from "evenkeel"._running r where e.ending <> 'succeeded' and r.id = any(array[e.id]) and r.claim = e.claim for update
        ) j
    ), metered as (
        -- Nobody knows how long a handler ran whose report is lost.
        insert into "evenkeel"._usage_entry
        select now, j.queue, j.kind, array_agg(j.group_key),
            array_agg(case when j.ending in ('lost', 'forgotten') then 0 else greatest(j.ran, 0) / j.sharers end)
        from ended j where j.has_started group by j.queue, j.kind
    )
    select array_agg((j.id, j.queue_id, j.kinds_hash, j.queue, j.group_key, j.has_uses, j.started_at, j.expected, j.ran)::"evenkeel"._departure)
    into departures from ended j;
    if departures is null then
        return recorded;
    end if;
    perform "evenkeel"._free_places(departures);

    if 'put_back' = any(endings) then
        recorded := recorded + "evenkeel"._put_back(ids, claims, endings, details);
        -- Those that still run were cancelled meanwhile.
        endings := array_replace(endings, 'put_back', 'interrupted');
    end if;
    return recorded + "evenkeel"._decide_outcomes(ids, claims, endings, details, delays);
end $$;


--
-- Name: _finish_deletions(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._finish_deletions(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    deleted bigint[] := array(select j.id from "evenkeel"._finished j where j.id = any(job_ids) and j.options ? 'deleted');
begin
    if deleted <> '{}' then
        perform "evenkeel"._delete_trees(deleted);
        perform "evenkeel"._delete_finished_jobs(deleted);
    end if;
end $$;


--
-- Name: _finish_fetched(bigint, bigint, text, text, double precision, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._finish_fetched(job_id bigint, claim bigint, ending text, detail text, delay double precision, aborts_if_stale boolean) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    perform "evenkeel"._announce(r.queue) from "evenkeel"._running r
    where r.id = any(array[job_id]) and r.claim = claim and r.worker_id is null;
    if found then
        if ending in ('snoozed_group', 'snoozed_resource') then
            -- The caller's transaction cannot commit in between, so it waits for the row before it takes the queue's lock.
            -- That order cannot deadlock, because the wait for the queue is given up.
            perform from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim for update;
            perform "evenkeel"._record_snoozes(array[job_id], array[claim], array[ending], array[detail], array[delay]);
        end if;
        if "evenkeel"._finish_attempts(array[job_id], array[claim], array[ending], array[detail], array[delay]) = 1 then
            return true;
        end if;
    end if;
    if aborts_if_stale then
        perform "evenkeel"._raise_stale_claim(job_id);
    end if;
    return false;
end $$;


--
-- Name: _finished_queues(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._finished_queues() RETURNS TABLE(name text)
    LANGUAGE sql STABLE
    AS $$
    with recursive hop(name) as (
        (select f.queue from "evenkeel"._finished f order by f.queue limit 1)
        union all
        select following.queue from hop, lateral (
            select f.queue from "evenkeel"._finished f where f.queue > hop.name order by f.queue limit 1
        ) following
    )
    select * from hop
$$;


--
-- Name: _fire_schedules(jsonb, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fire_schedules(plans jsonb, retry_seconds double precision, OUT moved integer, OUT refusals jsonb) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    deadline timestamptz;
    plan jsonb;
begin
    refusals := '[]';
    begin
        moved := "evenkeel"._follow_plans(plans);
        return;
    exception when others then
        moved := 0;
    end;

    -- What is left after this is still due, and comes first in the next batch.
    deadline := clock_timestamp() + interval '300 milliseconds';
    for plan in select jsonb_array_elements(plans) loop
        begin
            moved := moved + "evenkeel"._follow_plans(jsonb_build_array(plan));
        exception when others then
            plan := plan || jsonb_build_object(
                'ticks', '[]'::jsonb, 'settled_until', null, 'error', 'cannot enqueue its job: ' || sqlerrm,
                -- A lock that was not available soon will be.
                'due_at', clock_timestamp() + make_interval(secs => case sqlstate when '55P03' then 1 else retry_seconds end));
            moved := moved + "evenkeel"._follow_plans(jsonb_build_array(plan));
            refusals := refusals || jsonb_build_array(plan);
        end;
        exit when clock_timestamp() > deadline;
    end loop;
end $$;


--
-- Name: _first_batch(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._first_batch(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    jobs refcursor;
begin
    open jobs no scroll for
        select named.id, (
            select "evenkeel"._payload_bytes(j.payload, j.options) + coalesce("evenkeel"._json_bytes(j.output), 0) from "evenkeel"._job j
            where j.id between named.id and named.id order by j.id limit 1) + stored.bytes
        from unnest(job_ids) named(id), "evenkeel"._workflow_bytes(named.id) stored;
    return ("evenkeel"._fill_batch(jobs)).ids;
end $$;


--
-- Name: _first_in(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._first_in(lane bytea) RETURNS TABLE(place tid, priority smallint, id bigint)
    LANGUAGE sql STABLE
    AS $$
    select j.ctid, j.priority, j.id from "evenkeel"._ready j where j.lane = _first_in.lane order by j.priority desc, j.id limit 1
$$;


--
-- Name: _first_start(double precision, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._first_start(lead double precision, charge double precision) RETURNS double precision
    LANGUAGE sql IMMUTABLE
    AS $$ select greatest(lead, least(charge, 1) - 1.0001) $$;


--
-- Name: _first_usage_day(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._first_usage_day() RETURNS date
    LANGUAGE sql STABLE
    AS $$
    select "evenkeel"._utc_day(now()) - 400
$$;


--
-- Name: _flows_of(bigint, integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._flows_of(book bigint, pool integer, group_key text) RETURNS TABLE(place tid, lane bytea, kind text, priority smallint, job_id bigint, floor bigint)
    LANGUAGE sql STABLE
    AS $_$
    select f.ctid, f.lane, f.kind, f.priority, f.job_id, f.floor from "evenkeel"._flow f
    where f.book = $1 and f.group_key = $3 and f.pool = $2 order by f.priority desc, f.job_id
$_$;


--
-- Name: _flows_that_may_start(integer, bytea[], jsonb, text[], boolean, bigint[], integer, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._flows_that_may_start(queue_id integer, streams bytea[], by_group jsonb, group_keys text[], is_all boolean, lapsed_ids bigint[], most integer, now timestamp with time zone) RETURNS SETOF bytea
    LANGUAGE sql STABLE
    AS $_$
    (select f.lane from unnest(group_keys) g(key), unnest("evenkeel"._streams_of_group(streams, by_group, g.key)) s(stream), lateral (
        with recursive hop(lane) as (
            select "evenkeel"._lane(s.stream, g.key)
            union all
            select following.lane from hop, lateral (
                select j.lane from "evenkeel"._ready j where j.lane > hop.lane and j.lane < "evenkeel"._past_lane(s.stream, g.key) order by j.lane limit 1
            ) following
        )
        select hop.lane from hop offset 1
    ) f limit most)
    union
    select w.lane from (
        select r.resource_id, unnest(r.keys) as key from "evenkeel"._queue q, lateral (
            select * from "evenkeel"._recheck r where r.queue_id = q.id and r.due_at <= now order by r.due_at limit most
        ) r
        -- This reads every queue, so it is only for those that have a flow in a line.
        where (select true from unnest(streams) s(stream), lateral (
            select from "evenkeel"._waiter w where w.lane between s.stream and "evenkeel"._past_stream(s.stream) order by w.lane limit 1
        ) w limit 1)
        union select h.resource_id, h.key from "evenkeel"._holding h where h.job_id = any(lapsed_ids)
    ) k, lateral (
        select w.lane from "evenkeel"._waiter w where w.resource_id = k.resource_id and w.key = k.key and w.queue_id = $1 order by w.vtime limit most
    ) w
    where is_all
    limit most
$_$;


--
-- Name: _fold_usage(integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fold_usage(most integer, group_key text DEFAULT NULL::text) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'on'
    SET enable_sort TO 'on'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
    folded bigint;
begin
    with taken as (
        delete from "evenkeel"._usage_entry e where e.ctid = any(array(
            select first.ctid from (
                select e.ctid, sum(cardinality(e.seconds)) over (rows unbounded preceding) - cardinality(e.seconds) as earlier
                from "evenkeel"._usage_entry e where group_key is null or group_key = any(e.group_keys) limit most
            ) first where first.earlier < most))
        returning e.*
    ), sums as materialized (
        select count(*) as attempts, sum(e.seconds) as slot_seconds, e.day, e.group_key, e.queue, e.kind
        from (select "evenkeel"._utc_day(t.ended_at) as day, t.queue, t.kind, unnest(t.group_keys) as group_key, unnest(t.seconds) as seconds from taken t) e
        group by e.day, e.group_key, e.queue, e.kind
    ), added as (
        insert into "evenkeel"._usage as u select * from sums
        on conflict on constraint _usage_pkey do update
        set attempts = u.attempts + excluded.attempts, slot_seconds = u.slot_seconds + excluded.slot_seconds
    )
    select coalesce(sum(s.attempts), 0) into folded from sums s;
    return folded;
end $$;


--
-- Name: _follow_job_ends(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._follow_job_ends(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._leave_sequences(job_ids, by_operator => false);
    perform "evenkeel"._enqueue_follow_ups(job_ids);
    perform "evenkeel"._release_keys(job_ids), "evenkeel"._forget_deadlines(job_ids);
    perform "evenkeel"._end_workflows(job_ids);
    -- Last, because the rows are gone after it.
    perform "evenkeel"._finish_deletions(job_ids);
end $$;


--
-- Name: _follow_plans(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._follow_plans(plans jsonb) RETURNS integer
    LANGUAGE plpgsql
    SET lock_timeout TO '100ms'
    AS $$
declare
    moved int;
begin
    with held as materialized (
        select s.*, p.settled_until, p.due_at, p.error, row_number() over () as number,
            case
                when p.declared and exists (
                    select from "evenkeel"._schedule stored
                    where stored.group_key = p.group_key and stored.name = p.name and not stored.declared offset 0
                ) then '{}'
                when exists (select from "evenkeel"._group_stop(p.group_key)) then '{}'
                when (select true from "evenkeel"._hold h where h.group_key = p.group_key order by h.name limit 1) then '{}'
                when s.overlap = 'skip' and exists (select from "evenkeel"._locate_job(s.last_job_id)) then '{}'
                else p.ticks
            end as ticks
        from jsonb_to_recordset(plans) p(
            group_key text, name text, declared boolean, version text,
            ticks timestamptz[], settled_until timestamptz, due_at timestamptz, error text
        ), lateral (
            select s.ctid as place, s.declared_by, s.overlap, s.last_job_id,
                s.queue, s.kind, s.group_key, s.payload, s.priority, s.delay_seconds, s.options
            from "evenkeel"._schedule s
            where s.group_key = p.group_key and s.name = p.name and s.declared = p.declared and s.xmin::text = p.version
            for no key update skip locked
        ) s
        where not p.declared or "evenkeel"._is_joined(s.declared_by[1])
    ), enqueued as materialized (
        select "evenkeel"._insert(
            array_agg(j.queue), array_agg(j.kind), array_agg(j.group_key), array_agg(j.payload), array_agg(j.priority),
            null, array_agg(j.delay_seconds),
            array_agg(coalesce(j.options, '{}') || jsonb_build_object('tick_us', (extract(epoch from j.tick) * 1e6)::bigint)),
            true) as ids
        from (select h.*, t.tick from held h, unnest(h.ticks) t(tick) order by h.number, t.tick) j
        having count(*) > 0
    )
    update "evenkeel"._schedule s
    set settled_until = coalesce(h.settled_until, s.settled_until), due_at = h.due_at, error = h.error,
        last_tick = coalesce(h.ticks[cardinality(h.ticks)], s.last_tick),
        last_job_id = case when h.ticks = '{}' then s.last_job_id else (select e.ids from enqueued e)[h.jobs_so_far] end
    from (select held.*, sum(cardinality(held.ticks)) over (order by held.number) as jobs_so_far from held) h
    where s.ctid = h.place;
    get diagnostics moved = row_count;
    return moved;
end $$;


--
-- Name: _forecast_group_rooms(evenkeel._queue, text[], jsonb, jsonb, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forecast_group_rooms(q evenkeel._queue, group_keys text[], due jsonb, lapsed jsonb, now timestamp with time zone) RETURNS TABLE(place bigint, group_key text, paused boolean, running integer, snoozed_until timestamp with time zone, throttled_until timestamp with time zone, room bigint, coming integer)
    LANGUAGE sql STABLE
    AS $$
    select s.place, s.group_key, s.paused, s.running, s.snoozed_until, s.throttled_until,
        "evenkeel"._room(s.concurrency, greatest(s.running - coalesce((lapsed -> s.group_key)::int, 0), 0), s.rate, s.spent, s.held_until)::bigint,
        coalesce((due -> s.group_key)::int, 0)
    from "evenkeel"._read_group_rooms(q, group_keys, now) s
    offset 0
$$;


--
-- Name: _forecast_queue(evenkeel._queue, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forecast_queue(q evenkeel._queue, now timestamp with time zone, OUT room integer, OUT due jsonb, OUT due_uses jsonb, OUT lapsed jsonb, OUT roused text[], OUT is_whole boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    most_jobs constant int := 10000;
    most_notes constant int := 2000;
    live_workers bigint[] := array(select w.id from "evenkeel"._worker w where "evenkeel"._holds_lease(w, now));
    leased int;
begin
    select coalesce(sum(g.jobs - g.lapsed), 0), jsonb_object_agg(g.group_key, g.lapsed) filter (where g.lapsed > 0)
    into leased, lapsed
    from (
        select r.group_key, count(*) as jobs,
            count(*) filter (where "evenkeel"._is_lapsed(r, live_workers, now)) as lapsed
        from "evenkeel"._running r where r.queue_id = q.id and r.era is not null group by r.group_key
    ) g;
    room := least(q.concurrency - leased, ("evenkeel"._admit_queue(q, now)).rate_room);
    if q.paused or room < 0 then
        room := 0;
    end if;

    with scheduled as materialized (
        select j.id, j.group_key, j.options from "evenkeel"._scheduled j
        where j.queue = q.name and j.run_at <= now order by j.run_at limit most_jobs + 1
    ), notes as materialized (
        select n.sequence, n.group_keys from "evenkeel"._note n where n.queue = q.name order by n.news limit most_notes + 1
    ), coming as (
        select j.group_key, j.options -> 'uses' as uses from scheduled j, "evenkeel"._is_next(j.id, q.name, j.group_key, j.options) n where n.is_next
        union all
        select r.group_key, r.options -> 'uses' from "evenkeel"._running r
        where lapsed is not null and r.queue_id = q.id and "evenkeel"._is_lapsed(r, live_workers, now)
        union all
        select j.group_key, j.options -> 'uses'
        from (select distinct n.sequence from notes n where n.sequence is not null) n,
            "evenkeel"._sequence_head(n.sequence) head, "evenkeel"._ready_row(head.job_id) stored, "evenkeel"._ready j
        where j.ctid = any(array[stored.place]) and substr(j.lane, 1, 8) = "evenkeel"._behind_stream("evenkeel"._stream(q.name, j.kind))
    )
    select (select jsonb_object_agg(g.group_key, g.jobs) from (select c.group_key, count(*) as jobs from coming c where c.uses is null group by 1) g),
        (select jsonb_agg(c) from coming c where c.uses is not null),
        array(select unnest(n.group_keys) from notes n limit most_notes + 1),
        (select count(*) from scheduled) <= most_jobs and (select count(*) from notes) <= most_notes
    into due, due_uses, roused, is_whole;
    is_whole := is_whole and cardinality(roused) <= most_notes;
end $$;


--
-- Name: _forget_deadlines(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forget_deadlines(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    delete from "evenkeel"._deadline spent
    where current_setting('transaction_isolation') = 'read committed'
        and spent.ctid = any(array(select d.ctid from "evenkeel"._deadline d where d.job_id = any(job_ids) for update skip locked));
end $$;


--
-- Name: _forget_declared(text, text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forget_declared(queue text, scope text, name text, field text) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    place jsonb := jsonb_build_object('queue', queue, 'scope', scope, 'name', name, 'field', field);
    old_value jsonb;
begin
    if not exists (select from "evenkeel"._declared d where (d.queue, d.scope, d.name, d.field) = (queue, scope, name, field)) then
        return null;
    end if;
    perform "evenkeel"._lock_limits(queue);
    perform "evenkeel"._lock_declarers();
    perform "evenkeel"._raise_fault('forget a declared setting', 'the live worker '
        || to_json("evenkeel"._live_declarer(queue, scope, name, field)) || ' names it. Take it out of that worker''s code');

    -- A worker that has crashed would bring it back, until it is rescued.
    update "evenkeel"._declarer d
    set settings = (select coalesce(jsonb_agg(s), '[]') from jsonb_array_elements(d.settings) s where not s @> place)
    where d.settings @> jsonb_build_array(place);
    delete from "evenkeel"._declared d where (d.queue, d.scope, d.name, d.field) = (queue, scope, name, field)
    returning d.value into old_value;
    perform "evenkeel"._copy_declared_limits(queue);
    return old_value;
end $$;


--
-- Name: _forget_workflows(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forget_workflows(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    delete from "evenkeel"._step s where s.job_id = any(job_ids);
    if found then
        delete from "evenkeel"._edge e where e.job_id = any(job_ids);
    end if;
    delete from "evenkeel"._signal s where s.job_id = any(job_ids);
    perform "evenkeel"._drop_errands(job_ids, '{wake,watch,cancel,delete,retry}'), "evenkeel"._close_edges(job_ids);
end $$;


--
-- Name: _form_batches(evenkeel._claimer, tid[], text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._form_batches(INOUT claimer evenkeel._claimer, INOUT picks tid[], INOUT cut_key text, INOUT has_set_aside boolean, OUT batches evenkeel._batch[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    picked tid[] := picks;
    job record;
    seen bytea[] := '{}';
    flow "evenkeel"._arrival;
    alarms tid[];
    batch record;
begin
    picks := '{}';
    for job in
        select j.* from unnest(picked) p(place), lateral (
            select j.ctid, j.id, j.lane, j.kind, j.group_key, j.priority, j.run_at,
                case when "evenkeel"._may_share_call(j.options, j.rescues, claimer.now) then (claimer.batches -> j.kind -> 'size')::int end as size,
                make_interval(secs => (claimer.batches -> j.kind -> 'gather')::float8) as gather
            from "evenkeel"._ready j where j.ctid = p.place offset 0
        ) j
    loop
        if job.size is null then
            picks := picks || job.ctid;
            continue;
        elsif job.lane = any(seen) then
            continue;
        elsif claimer.batched_bytes >= "evenkeel"._batch_bytes() then
            cut_key := job.group_key;
            exit;
        end if;
        seen := seen || job.lane;

        select (job.lane, job.kind, job.group_key, greatest(job.priority, max(f.priority)), least(job.id, min(f.floor)), false)::"evenkeel"._arrival as flow,
            array_agg(f.alarm) filter (where f.alarm is not null) as alarms
        into batch from (
            select a.priority, a.floor, null::tid as alarm from "evenkeel"._account_of(claimer.book, claimer.pool, job.group_key) a where a.lane = job.lane
            union all select f.priority, f.floor, null from "evenkeel"._flow f where f.lane = job.lane and f.book = claimer.book
            union all select (r.gathering).priority, (r.gathering).floor, r.ctid from "evenkeel"._recheck r where (r.gathering).lane = job.lane
        ) f;
        flow := batch.flow;
        alarms := batch.alarms;
        if job.run_at + job.gather > claimer.now and "evenkeel"._keep_gathering(claimer, flow, job.size, job.gather) then
            claimer.asleep := claimer.asleep || job.lane;
            claimer.has_alarms := true;
            has_set_aside := true;
            continue;
        elsif alarms is not null then
            -- Jobs that the batch leaves behind must get back into their group's turns.
            perform "evenkeel"._end_gatherings(alarms);
            claimer.has_mail := true;
        end if;

        batch := "evenkeel"._lock_riders(job.ctid, flow, job.size, (claimer.batches -> job.kind -> 'shares_sequences')::boolean, claimer.now);
        picks := picks || job.ctid;
        batches := batches || (job.id, batch.riders)::"evenkeel"._batch;
        claimer.batched_bytes := claimer.batched_bytes + batch.bytes;
    end loop;
end $$;


--
-- Name: _forward_kind(text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forward_kind(queue text, kind text, batch integer) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    move "evenkeel"._kind_move;
    stream bytea := "evenkeel"._stream(queue, kind);
    found_ids bigint[];
    swept record;
begin
    select * into move from "evenkeel"._kind_move m where m.queue = queue and m.kind = kind for update;
    if not found then
        return false;
    end if;
    found_ids := array(
        select j.id from unnest(array["evenkeel"._behind_stream(stream), stream]) s(stream), lateral (
            select j.id from "evenkeel"._ready j where j.lane between s.stream and "evenkeel"._past_stream(s.stream) order by j.lane for update skip locked
        ) j
        -- An attempt that was under way at the move, and has failed, is found once it is due.
        union all select j.id from (
            select j.id from "evenkeel"._scheduled j
            where j.queue = queue and j.run_at <= statement_timestamp() and j.kind = kind order by j.run_at for update skip locked) j
        limit batch);
    if found_ids = '{}' and move.swept_id is not null then
        select max(j.id) as reached, array_agg(j.id) filter (where j.queue = queue and j.kind = kind) as ids into swept
        from (select j.id, j.queue, j.kind from "evenkeel"._scheduled j where j.id > move.swept_id order by j.id limit batch) j;
        found_ids := array(select j.id from "evenkeel"._scheduled j where j.id = any(swept.ids) and j.queue = queue for update skip locked);
        update "evenkeel"._kind_move m set swept_id = swept.reached where m.queue = queue and m.kind = kind;
    end if;
    perform "evenkeel"._apply_edit(found_ids, jsonb_build_object('queue', move.to_queue)) where found_ids <> '{}';
    return found_ids <> '{}' or move.swept_id is not null;
end $$;


--
-- Name: _forward_moved_kinds(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forward_moved_kinds(batch integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    return true = any(array(
        select "evenkeel"._forward_kind(m.queue, m.kind, batch) from (select * from "evenkeel"._kind_move for update skip locked) m));
end $$;


--
-- Name: _forward_notes(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forward_notes(batch integer) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    notes int;
    queues text[];
begin
    with read as (
        delete from "evenkeel"._note n
        where n.ctid = any(array(select open.ctid from "evenkeel"._note open where open.queue = '' limit batch for update skip locked))
        returning n.group_keys, n.told
    ), forwarded as (
        insert into "evenkeel"._note (queue, news, group_keys)
        select q.name, 'changed_tier', n.group_keys
        from read n, "evenkeel"._queue q where cardinality(q.tiers) > 1 and q.name <> all(n.told)
        returning queue
    )
    select (select count(*) from read), array(select distinct f.queue from forwarded f) into notes, queues;
    perform "evenkeel"._announce(q.name) from unnest(queues) q(name);
    return notes;
end $$;


--
-- Name: _free_places(evenkeel._departure[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._free_places(departures evenkeel._departure[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    holders "evenkeel"._departure[];
    freed record;
begin
    insert into "evenkeel"._mail (queue, entries, receipts)
    select j.queue, count(*), array_agg((j.kinds_hash, j.group_key, greatest(j.expected, "evenkeel"._tick()), j.seconds, now)::"evenkeel"._receipt)
    from unnest(departures) j where "evenkeel"._needs_receipt(j.started_at, j.expected, j.seconds) group by j.queue;

    holders := array(select j from unnest(departures) j where j.has_uses);
    if holders = '{}' then
        return;
    end if;
    for freed in
        with deleted as (
            delete from "evenkeel"._holding h using unnest(holders) j where h.job_id = any(array[j.job_id])
            returning j.queue_id, h.resource_id, h.key, h.lane, greatest(j.seconds, "evenkeel"._tick()) as seconds
        ), told as (
            insert into "evenkeel"._recheck (queue_id, resource_id, keys, due_at, lanes, seconds)
            select h.queue_id, h.resource_id, array_agg(h.key), now, array_agg(h.lane), array_agg(h.seconds) from deleted h group by h.queue_id, h.resource_id
        )
        -- Nobody may claim from the job's own queue soon, so a line that another queue heads is told too.
        select * from (select distinct h.queue_id, h.resource_id, h.key from deleted h offset 0) h where (
            select true from "evenkeel"._waiter w
            where w.resource_id = h.resource_id and w.key = h.key and w.granted_until is null and w.queue_id <> h.queue_id limit 1)
    loop
        perform "evenkeel"._alert_line(freed.resource_id, freed.key, freed.queue_id);
    end loop;
end $$;


--
-- Name: _from_ms(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._from_ms(milliseconds jsonb) RETURNS interval
    LANGUAGE sql IMMUTABLE
    AS $$
    select make_interval(secs => milliseconds::float8 / 1000)
$$;


--
-- Name: _grant_length(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._grant_length(unused integer) RETURNS interval
    LANGUAGE sql IMMUTABLE
    AS $$ select 2 ^ least(unused, 7) * interval '250 ms' $$;


--
-- Name: _group_infos(evenkeel._queue_streams, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._group_infos(streams evenkeel._queue_streams, group_keys text[]) RETURNS SETOF evenkeel._group_info
    LANGUAGE plpgsql STABLE STRICT
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    cap constant int := 1000;
    now timestamptz := clock_timestamp();
    queue text := streams.queue_name;
    q "evenkeel"._queue := "evenkeel"._queue_row(queue);
    by_group jsonb := "evenkeel"._streams_by_group(streams.every, cardinality(group_keys));
    open_by_group jsonb := case when streams.open = streams.every then by_group else "evenkeel"._streams_by_group(streams.open, cardinality(group_keys)) end;
    outlook record := "evenkeel"._forecast_queue(q, now);
begin
    return query
    select g.group_key, g.tier, least(scheduled.jobs - scheduled.suspended, cap), least(ready.jobs, cap), g.running::bigint,
        greatest(date_part('epoch', now - least(ready.oldest, (
            -- The cap may have left some lanes unread.
            select min((select j.run_at from "evenkeel"._ready j where j.ctid = head.place))
            from unnest(own.every) s(stream), "evenkeel"._first_in("evenkeel"._lane(s.stream, g.group_key)) head
            where ready.jobs > cap))), 0),
        least(wanted.jobs, cap),
        array_remove(array[
            case when scheduled.jobs > cap then 'scheduled' end, case when scheduled.jobs > cap and scheduled.suspended > 0 then 'suspended' end,
            case when ready.jobs > cap then 'ready' end,
            case when ready.jobs > cap then 'oldest_wait_seconds' end,
            case when wanted.jobs > cap or not (outlook.is_whole and wanted.is_whole) and wanted.jobs < least(g.room, outlook.room) then 'demand' end
        ], null),
        g.paused, g.snoozed_until, g.throttled_until, limits.*, least(scheduled.suspended, cap),
        to_jsonb(array(select jsonb_build_object('name', h.name, 'since', h.since) from "evenkeel"._hold h where h.group_key = g.group_key order by h.name)),
        quota.*, scheduled.is_failing
    from (
        select g.*, (select m.tier::text collate "default" from "evenkeel"._tier_member m where m.group_key = g.group_key) as tier
        from "evenkeel"._forecast_group_rooms(q, group_keys, outlook.due, outlook.lapsed, now) g offset 0
    ) g,
    lateral (
        select "evenkeel"._streams_of_group(streams.every, by_group, g.group_key) as every,
            "evenkeel"._streams_of_group(streams.open, open_by_group, g.group_key) as open
        offset 0
    ) own,
    "evenkeel"._limits_of(q.id, false, g.tier, g.group_key) limits, "evenkeel"._quota_of(q.id, g.tier, g.group_key) quota,
    lateral (
        select count(*) as jobs, count(*) filter (where j.is_suspended) as suspended, bool_or(j.is_failing) is true as is_failing
        from "evenkeel"._scheduled_in(queue, g.group_key, cap + 1) j
    ) scheduled,
    lateral (
        select count(*) as jobs, min(j.run_at) as oldest
        from (
            select j.run_at from unnest(own.every) s(stream), lateral (
                select j.run_at from "evenkeel"._ready j
                where j.lane between "evenkeel"._lane(s.stream, g.group_key) and "evenkeel"._past_lane(s.stream, g.group_key)
                order by j.lane, j.priority desc, j.id limit cap + 1
            ) j
            limit cap + 1
        ) j
    ) ready,
    lateral (
        select plain.jobs + with_uses.jobs as jobs, with_uses.is_whole
        from (
            select count(*) as jobs from (
                select from "evenkeel"._could_start(queue, own.open, g.group_key, g.room, g.coming) limit least(outlook.room, cap + 1)
            ) startable
        ) plain, "evenkeel"._could_start_with_uses(
            q, own.open, null, array[g.group_key], false, outlook, jsonb_build_object(g.group_key, plain.jobs),
            case when ready.jobs > plain.jobs - g.coming or outlook.due_uses is not null then least(outlook.room, g.room, cap + 1) - plain.jobs else 0 end, now) with_uses
    ) wanted
    order by g.place;
end $$;


--
-- Name: _group_keys(evenkeel._queue_streams, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._group_keys(streams evenkeel._queue_streams, prefix text, after text, most integer) RETURNS text[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    queue text := streams.queue_name;
    queue_id int := ("evenkeel"._queue_row(queue)).id;
    -- No key lies between a key and that key followed by chr(1). Jobs without a group are left out.
    first text := greatest(prefix collate "C", coalesce(after, '') || chr(1));
begin
    return array(
        select g.key
        from (
            select unnest(s.group_keys) collate "C" from "evenkeel"._list_ready_groups(streams.every, first, most) s
            union (
                select distinct r.group_key from "evenkeel"._running r
                where r.group_key >= first and r.queue_id = queue_id order by 1 limit most
            ) union (
                select * from "evenkeel"._keys_with_settings(queue_id, first, most)
            ) union (
                with recursive hop(group_key, next_key) as (
                    select null::text collate "C", first collate "C"
                    union all
                    select following.group_key, following.group_key || chr(1) from hop, lateral (
                        select j.group_key from "evenkeel"._scheduled j
                        where j.queue = queue and j.group_key >= hop.next_key and j.group_key <> '' order by j.group_key limit 1
                    ) following
                )
                select hop.group_key from hop offset 1 limit most
            )
        ) g(key)
        where starts_with(g.key, prefix) order by g.key limit most);
end $$;


--
-- Name: _group_page(evenkeel._queue_streams, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._group_page(streams evenkeel._queue_streams, prefix text, after text, most integer) RETURNS json
    LANGUAGE sql STABLE
    AS $$
    select json_build_object(
        'items', array(select g from "evenkeel"._group_infos(streams, nullif(page.keys[:most], '{}')) g),
        'cursor', case when cardinality(page.keys) > most then page.keys[most] end)
    from "evenkeel"._group_keys(streams, prefix, after, most + 1) page(keys)
$$;


--
-- Name: _group_stop(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._group_stop(group_key text) RETURNS TABLE(until timestamp with time zone)
    LANGUAGE sql STABLE
    AS $_$
    select latest.until from (
        -- A plain `max` would invite the index by time.
        select max(s.until) filter (where s.until > statement_timestamp()) from "evenkeel"._snooze s where s.queue_id = 0 and s.group_key = $1
    ) latest(until)
    where latest.until is not null
$_$;


--
-- Name: _groups_at_limit(evenkeel._queue, bytea[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._groups_at_limit(q evenkeel._queue, streams bytea[], now timestamp with time zone, OUT keys text[], OUT is_exact boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    most_settings constant int := 10000;
    most_groups constant int := 2000;
    -- Groups that may have a limit of 0.
    stopped text[];
    swept text[];
    group_keys text[];
begin
    select array_agg(l.name) filter (where l.concurrency = 0), count(*) <= most_settings into stopped, is_exact
    from (
        select l.name, l.concurrency from "evenkeel"._limit l where l.queue_id = q.id and l.scope = 'group'
        order by l.name limit most_settings + 1
    ) l;
    if 0 = any(q.tier_concurrencies) then
        select s.group_keys into swept from "evenkeel"._list_ready_groups(streams, chr(1), most_groups + 1) s;
        is_exact := is_exact and coalesce(cardinality(swept), 0) <= most_groups;
    end if;

    group_keys := array(
        select r.group_key from "evenkeel"._running r where r.queue_id = q.id
        union select unnest(swept)
        union select g.key from unnest(stopped) g(key)
            where (
                select true from unnest(streams) s(stream), lateral (
                    select from "evenkeel"._ready j
                    where j.lane between "evenkeel"._lane(s.stream, g.key) and "evenkeel"._past_lane(s.stream, g.key) order by j.lane limit 1
                ) j limit 1));
    keys := '{}';
    if group_keys <> '{}' then
        keys := array(
            select s.group_key from "evenkeel"._read_group_rooms(q, group_keys, now) s where s.running >= s.concurrency order by s.group_key collate "C");
    end if;
end $$;


--
-- Name: _hand_back(bigint, bigint[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._hand_back(worker_id bigint, calls bigint[], ending text, OUT released integer, OUT bytes bigint, OUT done boolean) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    worker "evenkeel"._worker := (select w from "evenkeel"._worker w where w.id = worker_id);
    jobs refcursor;
    held_ids bigint[];
    left_ids bigint[];
begin
    released := 0;
    bytes := 0;
    done := false;
    if not "evenkeel"._try_lock_worker(worker_id, shared => false) then
        return;
    end if;

    open jobs no scroll for
        select r.id, "evenkeel"._payload_bytes(r.payload, r.options) from "evenkeel"._running r
        where r.queue_id = any(worker.queue_ids) and r.worker_id = worker_id and (calls is null or r.call_number = any(calls))
        limit 1000 for update skip locked;
    select batch.ids, batch.bytes into held_ids, bytes from "evenkeel"._fill_batch(jobs) batch;

    select ("evenkeel"._record_reports(
        array_agg(held.id), array_agg(held.claim), array_agg(ending),
        array_agg(format('worker %s stopped renewing its lease: it crashed, froze or lost the database', worker.name)), null
    )).recorded
    into released
    from "evenkeel"._running held where held.id = any(held_ids);

    left_ids := array(
        select r.id from "evenkeel"._running r
        where r.queue_id = any(worker.queue_ids) and r.worker_id = worker_id and (calls is null or r.call_number = any(calls)));
    done := left_ids = '{}';
    -- A frozen handler's transaction may be what holds them.
    if not done and ending = 'lost' then
        perform "evenkeel"._end_completing_backends(left_ids);
    end if;
end $$;


--
-- Name: _has_conditions(jsonb, integer, json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_conditions(options jsonb, rescues integer, payload json) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select options ?| '{sequence_key,deadline}' or "evenkeel"._is_suspect(rescues) or "evenkeel"._is_large(payload)
$$;


--
-- Name: _has_earlier_writes(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_earlier_writes() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    setting constant text := 'evenkeel' || '.first_writing_statement';
    statement text := statement_timestamp();
begin
    perform set_config(setting, statement, true) where pg_current_xact_id_if_assigned() is null;
    return current_setting(setting, true) is distinct from statement;
end $$;


--
-- Name: _has_failed_with(bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_failed_with(job_id bigint, part text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return exists (select from "evenkeel"._failed_attempt f where f.job_id = job_id and strpos(lower(f.error), lower(part)) > 0);
end $$;


--
-- Name: _has_flow_of(bigint, integer, text, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_flow_of(book bigint, pool integer, group_key text, kinds text[]) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return (select true from "evenkeel"._flows_of(book, pool, group_key) f where f.kind = any(kinds) limit 1) is true;
end $$;


--
-- Name: _has_key_out_of_reach(jsonb, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_key_out_of_reach(uses jsonb, now timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return exists (select from "evenkeel"._read_use_rooms(uses, now) k where k.held_until is not null or k.cost > k.most_cost);
end $$;


--
-- Name: _account; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._account (
    book bigint NOT NULL,
    pool integer NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C",
    has_jobs boolean NOT NULL,
    since bigint NOT NULL,
    lane bytea,
    kind text COLLATE pg_catalog."C",
    priority smallint,
    floor bigint,
    is_lone boolean DEFAULT false NOT NULL,
    vtime double precision,
    mean real,
    weight integer DEFAULT 1 NOT NULL,
    wake_at timestamp with time zone,
    charged_until timestamp with time zone,
    is_quiet boolean DEFAULT false NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _has_kinds(evenkeel._account, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_kinds(account evenkeel._account, kinds text[]) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select case when account.lane is not null then account.kind = any(kinds)
        else "evenkeel"._has_flow_of(account.book, account.pool, account.group_key, kinds) end
$$;


--
-- Name: _has_mail(evenkeel._queue); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_mail(q evenkeel._queue) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return (select true from "evenkeel"._unread_mail(q) limit 1);
end $$;


--
-- Name: _has_order(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_order(book bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $_$
begin
    return (select a.wake_at is null from "evenkeel"._account a where a.book = $1 and a.vtime is not null and a.has_jobs order by a.wake_at desc limit 1) is true;
end $_$;


--
-- Name: _has_stepped(bigint, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_stepped(job_id bigint, claim bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return exists (select from "evenkeel"._step s where s.job_id = job_id and s.claim = coalesce(claim, s.claim));
end $$;


--
-- Name: _has_turns(bigint, integer, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_turns(book bigint, pool integer, kinds text[]) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $_$
begin
    return coalesce(
        (select true from "evenkeel"._account a where a.book = $1 and a.pool = $2 and a.vtime is null and "evenkeel"._has_kinds(a, kinds)
            order by a.group_key limit 1),
        (select true from "evenkeel"._account a where a.book = $1 and a.wake_at is null and a.pool = $2 and a.vtime is not null and a.has_jobs
            and "evenkeel"._has_kinds(a, kinds) order by a.wake_at, a.vtime limit 1),
        false);
end $_$;


--
-- Name: _head_of(bytea, smallint, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._head_of(lane bytea, priority smallint, floor bigint) RETURNS TABLE(priority smallint, id bigint)
    LANGUAGE sql STABLE
    AS $_$
    select j.priority, j.id from "evenkeel"._ready j where j.lane = $1 and j.priority <= $2 and j.id >= $3 order by j.priority desc, j.id limit 1
$_$;


--
-- Name: _held_otherwise(tid[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._held_otherwise(waiters tid[], now timestamp with time zone) RETURNS tid[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return array(
        with flows as materialized (
            select w.ctid as place, w.queue_id, w.group_key, w.key, w.cost,
                (select j.options -> 'uses' from "evenkeel"._ready j where j.lane = w.lane order by j.priority desc, j.id limit 1) as uses
            from "evenkeel"._waiter w where w.ctid = any(waiters)
        )
        select f.place from flows f where not coalesce(f.uses, '[]') @> jsonb_build_array(jsonb_build_object('key', f.key, 'cost', f.cost))
            or (f.queue_id, f.group_key) in (
                select named.queue_id, g.key
                from (select f.queue_id, array_agg(distinct f.group_key) as keys from flows f group by f.queue_id) named,
                    lateral (select q from "evenkeel"._queue q where q.id = named.queue_id offset 0) stored,
                    "evenkeel"._admit_queue(stored.q, now) whole, "evenkeel"._admit(stored.q, named.keys, now) admitted,
                    unnest(named.keys, admitted.rooms) g(key, room)
                where whole.room = 0 or g.room = 0)
            or case when jsonb_array_length(f.uses) > 1 then "evenkeel"._has_key_out_of_reach(f.uses, now) end);
end $$;


--
-- Name: _hold_fault(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._hold_fault(group_key text, name text) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select coalesce(
        case when (group_key <> '') is not true then 'the group key is empty, and jobs without a group cannot be held' end,
        "evenkeel"._key_fault('group', group_key), "evenkeel"._name_fault('hold', name))
$$;


--
-- Name: _hold_off_purge(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._hold_off_purge(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_advisory_xact_lock_shared('"evenkeel"._edge'::regclass::oid::int, j.bucket)
    from (select distinct "evenkeel"._purge_bucket(id) from unnest(job_ids) id) j(bucket);
end $$;


--
-- Name: _holding; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._holding (
    job_id bigint NOT NULL,
    resource_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    cost integer NOT NULL,
    lane bytea NOT NULL,
    since timestamp with time zone NOT NULL,
    settled integer
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _holdings_of(bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._holdings_of(job_id bigint, resource text) RETURNS SETOF evenkeel._holding
    LANGUAGE sql STABLE
    AS $_$
    select * from "evenkeel"._holding h
    where h.job_id = any(array[$1]) and h.resource_id + 0 = (select q.id from "evenkeel"._queue q where q.name = "evenkeel"._resource_row_name($2))
$_$;


--
-- Name: _worker; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._worker (
    id bigint DEFAULT ((random() * ((2)::double precision ^ (52)::double precision)))::bigint NOT NULL,
    name text NOT NULL,
    slots integer NOT NULL,
    queue_ids integer[] NOT NULL,
    kinds text[] NOT NULL,
    streams bytea[] NOT NULL,
    stream_queue_ids integer[] NOT NULL,
    at_most_once_kinds text[] DEFAULT '{}'::text[] NOT NULL,
    lease interval NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    dead boolean DEFAULT false NOT NULL,
    abandoned_call bigint DEFAULT 0 NOT NULL,
    is_draining boolean DEFAULT false NOT NULL,
    lock_file jsonb
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _holds_lease(evenkeel._worker, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._holds_lease(worker evenkeel._worker, now timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select not worker.dead and worker.expires_at > now
$$;


--
-- Name: _holds_sequence(text, text, jsonb, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._holds_sequence(queue text, group_key text, options jsonb, job_id bigint) RETURNS TABLE(holds boolean)
    LANGUAGE sql STABLE
    AS $$
    select true from "evenkeel"._sequence_member("evenkeel"._sequence_of(queue, group_key, options), job_id)
$$;


--
-- Name: _idempotency_key(bigint, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._idempotency_key(job_id bigint, created_at timestamp with time zone) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select job_id::text || '-' || "evenkeel"._epoch_micros(created_at)::text
$$;


--
-- Name: _inherit_stops(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._inherit_stops(queue_id integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_advisory_xact_lock_shared('"evenkeel"._snooze'::regclass::oid::int, 0);
    insert into "evenkeel"._snooze select _inherit_stops.queue_id, s.group_key, s.until from "evenkeel"._snooze s
    where s.queue_id = 0 and not (select q.is_resource from "evenkeel"._queue q where q.id = _inherit_stops.queue_id);
end $$;


--
-- Name: _insert(text[], text[], text[], text[], smallint[], timestamp with time zone[], double precision[], jsonb[], boolean, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._insert(queues text[], kinds text[], group_keys text[], payloads text[], priorities smallint[], run_ats timestamp with time zone[], delays double precision[], options jsonb[], notify boolean, ids bigint[] DEFAULT NULL::bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    jobs int := cardinality(payloads);
    answers bigint[];
    behind boolean[];
    has_keys boolean;
    has_deadlines boolean;
    has_sequences boolean;
    has_prerequisites boolean;
    has_moves boolean;
    has_quotas boolean;
begin
    select exists (select from "evenkeel"._kind_move), exists (select from "evenkeel"._limit l where l.max_waiting is not null)
    into has_moves, has_quotas;
    if has_moves then
        queues := array(select coalesce("evenkeel"._moved_to(j.queue, j.kind), j.queue) from unnest(queues, kinds) j(queue, kind));
    end if;
    if ids is null then
        ids := case when jobs = 1 then array[nextval('"evenkeel"._job_id')] else "evenkeel"._new_ids(jobs) end;
    end if;
    if cardinality(kinds) < jobs then
        queues := array_fill(queues[1], array[jobs]);
        kinds := array_fill(kinds[1], array[jobs]);
    end if;

    if delays is not null then
        run_ats := array(
            select coalesce(j.run_at, now + make_interval(secs => j.delay))
            from unnest(run_ats, delays) j(run_at, delay));
    end if;

    if options is not null then
        select bool_or(j.options ? 'unique_key'), bool_or(j.options ?| '{deadline, deadline_ms}'), bool_or(j.options ? 'sequence_key'),
            bool_or(j.options ?| '{after, after_finished}')
        into has_keys, has_deadlines, has_sequences, has_prerequisites from unnest(options) j(options);

        if has_keys then
            select * into answers, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options
            from "evenkeel"._deduplicate(now, notify, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options);
            if ids is null then
                return answers;
            end if;
        end if;
        if has_deadlines then
            options := "evenkeel"._set_deadlines(now, ids, group_keys, run_ats, options);
        end if;
        if has_prerequisites then
            perform "evenkeel"._stop_notifying() where not notify;
            select * into run_ats, options from "evenkeel"._await_prerequisites(now, ids, run_ats, options);
        end if;
        if has_sequences then
            behind := "evenkeel"._join_sequences(ids, queues, group_keys, options);
        end if;
    end if;

    if has_quotas then
        perform "evenkeel"._enforce_quotas(queues, group_keys, options);
    end if;
    if pg_column_size(payloads) > "evenkeel"._most_bytes_in_row() then
        select * into payloads, options from "evenkeel"._store_large_payloads(now, ids, payloads, options);
    end if;

    -- In a select list, `unnest` streams. In `from` it would first copy each array, to disk if that is large.
    insert into "evenkeel"._ready
        (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, j.behind, j.options), j.id, now, now, j.options,
        coalesce(j.priority, 0), j.queue, j.kind, j.group_key, j.payload::json
    from (
        select unnest(ids), unnest(queues), unnest(kinds), unnest(group_keys), unnest(payloads), unnest(priorities),
            unnest(run_ats), unnest(options), unnest(behind)
    ) j(id, queue, kind, group_key, payload, priority, run_at, options, behind)
    where j.run_at is null or j.run_at <= now;

    if found and notify then
        if queues[1] = all(queues) then
            perform "evenkeel"._announce(queues[1]);
        else
            perform "evenkeel"._announce(q.name) from (select distinct unnest(queues)) q(name);
        end if;
    end if;

    if run_ats is not null then
        insert into "evenkeel"._scheduled
            (id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select j.id, now, j.run_at, j.options,
            coalesce(j.priority, 0), j.queue, j.kind, j.group_key, j.payload::json
        from (
            select unnest(ids), unnest(queues), unnest(kinds), unnest(group_keys), unnest(payloads), unnest(priorities),
                unnest(run_ats), unnest(options)
        ) j(id, queue, kind, group_key, payload, priority, run_at, options)
        where j.run_at > now;

        perform "evenkeel"._announce_due(j.queue, min(j.run_at))
        from unnest(queues, run_ats) j(queue, run_at)
        where notify and j.run_at > now
        group by j.queue;
    end if;
    return coalesce(answers, ids);
end $$;


--
-- Name: _insert_unless_locked(text[], text[], text[], text[], smallint[], timestamp with time zone[], double precision[], jsonb[], boolean, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._insert_unless_locked(queues text[], kinds text[], group_keys text[], payloads text[], priorities smallint[], run_ats timestamp with time zone[], delays double precision[], options jsonb[], notify boolean, ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    SET lock_timeout TO '20ms'
    AS $$
begin
    return "evenkeel"._insert(queues, kinds, group_keys, payloads, priorities, run_ats, delays, options, notify, ids);
exception when lock_not_available then
    return null;
end $$;


--
-- Name: _is_defined(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_defined(resource_id integer) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return exists (select from "evenkeel"._limit l where l.queue_id = resource_id and (l.declared or num_nonnulls(l.concurrency, l.rate) > 0));
end $$;


--
-- Name: _is_joined(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_joined(worker_id bigint) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select exists (select from "evenkeel"._worker w where w.id = worker_id and not w.dead)
$$;


--
-- Name: _is_lane_of_one_cost(bytea, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_lane_of_one_cost(lane bytea, group_key text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select length(lane) > 8 + octet_length(group_key) + 9
$$;


--
-- Name: _running; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._running (
    claim bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    worker_id bigint,
    call_number bigint,
    expires_at timestamp with time zone,
    queue_id integer NOT NULL,
    attempts_allowed integer NOT NULL,
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    run_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    rescues integer NOT NULL,
    priority smallint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    group_key text NOT NULL COLLATE pg_catalog."C",
    options jsonb,
    payload json,
    cancelling boolean DEFAULT false NOT NULL,
    capped boolean DEFAULT false NOT NULL,
    completion_barred boolean,
    era integer DEFAULT 0,
    kinds_hash bigint,
    expected real,
    batch bigint
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _is_lapsed(evenkeel._running, bigint[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_lapsed(job evenkeel._running, live_workers bigint[], now timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select coalesce(job.expires_at <= now, job.worker_id <> all(live_workers))
$$;


--
-- Name: _is_large(json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_large(payload json) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select payload is null or pg_column_size(payload) > 500
$$;


--
-- Name: _mail; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._mail (
    xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    entries integer NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    arrivals evenkeel._arrival[],
    receipts evenkeel._receipt[]
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);
ALTER TABLE ONLY evenkeel._mail ALTER COLUMN arrivals SET STORAGE EXTERNAL;
ALTER TABLE ONLY evenkeel._mail ALTER COLUMN receipts SET STORAGE EXTERNAL;

ALTER TABLE ONLY evenkeel._mail REPLICA IDENTITY FULL;


--
-- Name: _is_mail_of(evenkeel._mail, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_mail_of(mail evenkeel._mail, group_key text) RETURNS boolean
    LANGUAGE sql STABLE
    AS $_$
    select $2 in (select l.group_key from unnest(mail.arrivals) l union all select j.group_key from unnest(mail.receipts) j)
$_$;


--
-- Name: _is_next(bigint, text, text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_next(job_id bigint, queue text, group_key text, options jsonb) RETURNS TABLE(is_next boolean)
    LANGUAGE sql STABLE
    AS $_$
    select case when options ? 'sequence_key'
        then $1 = (select h.job_id from "evenkeel"._sequence_head("evenkeel"._sequence_of(queue, group_key, options)) h) else true end
$_$;


--
-- Name: _step; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._step (
    job_id bigint NOT NULL,
    claim bigint,
    began_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone,
    until timestamp with time zone,
    edges integer,
    name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    value json
);


--
-- Name: _is_over(evenkeel._step, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_over(wait evenkeel._step, now timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
    case wait.kind
        when 'step' then
            return true;
        when 'sleep' then
            return wait.ended_at is not null or wait.until <= now;
        when 'signal' then
            return exists (select from "evenkeel"._signal s where s.job_id = wait.job_id and s.name = wait.name);
        else
            return (select true from "evenkeel"._open_edges(wait.job_id, wait.name, 1)) is null
                and (wait.kind = 'children' or (select true from "evenkeel"._failed_prerequisite(wait.job_id)) is null);
    end case;
end $$;


--
-- Name: _is_resource_defined(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_resource_defined(resource text) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select "evenkeel"._is_defined(("evenkeel"._queue_row("evenkeel"._resource_row_name(resource))).id)
        or exists (select from "evenkeel"._declared d where d.queue = "evenkeel"._resource_row_name(resource))
$$;


--
-- Name: _subscription; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._subscription (
    topic text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    aliases text[] NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    priority smallint NOT NULL,
    owner text COLLATE pg_catalog."C"
);


--
-- Name: _is_same_subscriber(evenkeel._subscription, evenkeel._subscription); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_same_subscriber(one evenkeel._subscription, other evenkeel._subscription) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select one.topic = other.topic and (one.aliases || one.kind) && (other.aliases || other.kind)
        and (one.queue <> other.queue and one.owner <> other.owner) is not true
$$;


--
-- Name: _is_served(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_served(queue text, kind text) RETURNS boolean
    LANGUAGE sql
    AS $_$
    select exists (
        select from "evenkeel"._worker w where "evenkeel"._holds_lease(w, clock_timestamp()) and "evenkeel"._stream($1, $2) = any(w.streams))
$_$;


--
-- Name: _is_suspect(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_suspect(rescues integer) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select rescues >= 2
$$;


--
-- Name: _is_suspended(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_suspended(options jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select options -> 'waits' -> 0 is not null
$$;


--
-- Name: _job_infos(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._job_infos(job_ids bigint[]) RETURNS json
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return array_to_json(array(
        select json_build_object(
            'id', j.id, 'queue', j.queue, 'kind', j.kind, 'group', j.group_key, 'sequence', j.sequence_key,
            'state', j.state, 'priority', j.priority, 'attempt', j.attempt, 'max_attempts', j.max_attempts,
            'worker', j.worker, 'stopping', j.is_stopping, 'uses', coalesce(j.uses, '[]'),
            'payload', j.payload::text, 'output', j.output::text, 'output_error', j.output_error,
            'progress', j.progress::text, 'parent', j.parent_id, 'snoozes', j.snoozes, 'unique_key', j.unique_key,
            'deadline', (extract(epoch from j.deadline) * 1e6)::bigint, 'timeout', (extract(epoch from j.timeout) * 1e6)::bigint,
            'created_at', (extract(epoch from j.created_at) * 1e6)::bigint,
            'run_at', (extract(epoch from coalesce(j.run_at, j.created_at)) * 1e6)::bigint,
            'started_at', (extract(epoch from j.started_at) * 1e6)::bigint,
            'finished_at', (extract(epoch from j.finished_at) * 1e6)::bigint,
            'failures', array(
                select json_build_object(
                    'attempt', f.attempt, 'error', f.error, 'failed_at', (extract(epoch from f.failed_at) * 1e6)::bigint)
                from "evenkeel"._failed_attempt f where f.job_id = j.id order by f.claim))
        from unnest(job_ids) named(id), lateral (
            select * from "evenkeel".jobs j where j.id between named.id and named.id order by j.id limit 1
        ) j));
end $$;


--
-- Name: _job_page(bigint[], bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._job_page(job_ids bigint[], INOUT bytes bigint, OUT jobs json, OUT last_id bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
declare
    job_id bigint;
    info text;
    infos text[] := '{}';
begin
    foreach job_id in array job_ids loop
        info := "evenkeel"._job_infos(array[job_id]) -> 0;
        infos := infos || info;
        bytes := bytes + octet_length(info);
        if bytes >= "evenkeel"._batch_bytes() then
            last_id := job_id;
            exit;
        end if;
    end loop;
    jobs := '[' || array_to_string(infos, ',') || ']';
end $$;


--
-- Name: _job_row(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._job_row(job_id bigint) RETURNS TABLE(state text, queue text, kind text, group_key text, options jsonb, attempt integer, rescues integer, run_at timestamp with time zone, finished_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    (select "evenkeel"._scheduled_state(j.options), j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null::timestamptz
        from "evenkeel"._scheduled j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'ready', j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null
        from "evenkeel"._ready j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'running', j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null
        from "evenkeel"._running j where j.id between job_id and job_id order by j.id limit 1)
    union all (select j.state::text, j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, coalesce(j.kept_finished_at, j.finished_at)
        from "evenkeel"._finished j where j.id between job_id and job_id order by j.id limit 1)
$$;


--
-- Name: _join_lines(integer, evenkeel._waiter[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._join_lines(queue_id integer, joining evenkeel._waiter[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
declare
    now timestamptz := clock_timestamp();
    lately timestamptz := now - interval '1 second';
begin
    insert into "evenkeel"._waiter as w
    select j.lane, j.resource_id, j.key, j.queue_id, j.group_key, j.weight, j.cost, greatest(j.vtime, 0, front.used) + "evenkeel"._tick(), j.since, null, 0
    from (
        select j.resource_id, j.key, array_agg(j) as flows, bool_or((
            select w.vtime < 'infinity' and (w.granted_until < lately) is not true from "evenkeel"._waiter_of(j.lane, j.resource_id, j.key) w) is not true) as needs_front
        from unnest(joining) j group by j.resource_id, j.key
    ) line, lateral (
        select min(l.used) as used from (select * from "evenkeel"._read_line(line.resource_id, line.key, now, lately) offset 0) l where line.needs_front
    ) front, unnest(line.flows) j
    on conflict on constraint _waiter_pkey do update set weight = excluded.weight, cost = excluded.cost, granted_until = null, since = excluded.since,
        vtime = case when w.vtime = 'infinity' or excluded.vtime = 'infinity' then excluded.vtime
            when w.granted_until < lately then greatest(w.vtime, excluded.vtime) else w.vtime end
    where w.granted_until is not null or w.cost <> excluded.cost;
    return true = any(array(select "evenkeel"._open_lines($1, j.resource_id, array_agg(distinct j.key)) from unnest(joining) j group by j.resource_id));
end $_$;


--
-- Name: _join_pool(evenkeel._queue, bigint, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._join_pool(q evenkeel._queue, kinds_hash bigint, kinds text[]) RETURNS evenkeel._round
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    round "evenkeel"._round := (select r from "evenkeel"._round r where r.book = q.book and r.kinds_hash = kinds_hash);
    pools int[] := array(
        select "evenkeel"._pool_of(q, k.kind) from unnest(kinds) k(kind) union select round.pool where round.pool is not null order by 1 desc);
    pool int := case when pools[1] > 0 then pools[1] else -q.spare_pool end;
begin
    if pools = array[round.pool] and round.pool is not null then
        return round;
    end if;
    update "evenkeel"._queue stored set spare_pool = q.spare_pool - 1, closed_pools = nullif(q.closed_pools || array(
        select closed from unnest(pools) closed where closed <> pool union select q.spare_pool), '{}')
    where stored.id = q.id;
    update "evenkeel"._pooled_kind p set pool = pool where p.queue_id = q.id and p.pool = any(pools[2:]);
    insert into "evenkeel"._pooled_kind select q.id, unnest(kinds), pool on conflict do nothing;
    insert into "evenkeel"._round (book, kinds_hash, kinds, pool) values (q.book, kinds_hash, cardinality(kinds), pool) on conflict do nothing;
    update "evenkeel"._round r set pool = pool,
        is_partial = r.kinds < (select count(*) from "evenkeel"._pooled_kind p where p.queue_id = q.id and p.pool = pool)
    where r.book = q.book and r.pool = any(pools || pool);
    update "evenkeel"._round r set has_siblings = true
    where r.book = q.book and exists (select from "evenkeel"._round other where other.book = q.book and other.kinds_hash <> kinds_hash);
    return (select r from "evenkeel"._round r where r.book = q.book and r.kinds_hash = kinds_hash);
end $$;


--
-- Name: _join_sequences(bigint[], text[], text[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._join_sequences(ids bigint[], queues text[], group_keys text[], options jsonb[]) RETURNS boolean[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    sequences bytea[] := array(
        select "evenkeel"._sequence_of(j.queue, j.group_key, j.options) from unnest(queues, group_keys, options) j(queue, group_key, options));
    behind boolean[];
begin
    -- A dead job that has held up its sequence is still in it.
    insert into "evenkeel"._sequence
    select j.sequence, true, j.id from unnest(ids, sequences) j(id, sequence)
    where j.sequence is not null and not exists (select from "evenkeel"._sequence_member(j.sequence, j.id));

    behind := array(
        select case when j.sequence is not null then j.id <> (select h.job_id from "evenkeel"._sequence_head(j.sequence) h) end
        from unnest(ids, sequences) j(id, sequence));
    if true = any(behind) then
        insert into "evenkeel"._note (queue, news, sequence)
        select j.queue, 'joined_sequence', j.sequence from unnest(queues, sequences, behind) j(queue, sequence, behind)
        where j.behind group by j.queue, j.sequence;
    end if;
    return behind;
end $$;


--
-- Name: _json_bytes(json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._json_bytes(value json) RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    select case when pg_column_compression(value) is null then pg_column_size(value) else octet_length(value::text) end
$$;


--
-- Name: _json_fault(text, jsonb, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._json_fault(what text, value jsonb, json_text text, most_bytes integer) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select case
        when value is null then
            format('the %s is null: pass JSON, such as ''{}''', what)
        when octet_length(json_text) > most_bytes then
            format('the %s has %s bytes, and the limit is %s (%s): store large data elsewhere and pass its key',
                what, octet_length(json_text), most_bytes,
                case when most_bytes < 1048576 then format('%s KiB', most_bytes / 1024) else format('%s MiB', most_bytes / 1048576) end)
        when value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
            format('the %s is nested deeper than the limit of 64 levels', what)
    end
$_$;


--
-- Name: _keep_gathering(evenkeel._claimer, evenkeel._arrival, integer, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._keep_gathering(claimer evenkeel._claimer, flow evenkeel._arrival, size integer, gather interval) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    until timestamptz;
begin
    select min(j.run_at) + gather, max(j.priority), min(j.id) into until, flow.priority, flow.floor
    from (
        select j.id, j.priority, j.run_at, "evenkeel"._payload_bytes(j.payload, j.options) as bytes from "evenkeel"._ready j
        where j.lane = flow.lane and j.priority <= flow.priority and j.id >= flow.floor order by j.priority desc, j.id limit size
    ) j
    having count(*) < size and sum(j.bytes) < "evenkeel"._batch_bytes() and min(j.run_at) + gather > claimer.now;
    if not found then
        return false;
    end if;
    insert into "evenkeel"._recheck (queue_id, keys, due_at, gathering) select claimer.queue_id, '{}', until, flow
    where not exists (
        select from "evenkeel"._recheck r where (r.gathering).lane = flow.lane and r.due_at + interval '0' between clock_timestamp() and until
            and (r.gathering).priority >= flow.priority and (r.gathering).floor <= flow.floor);
    return true;
end $$;


--
-- Name: _keeps_grant(evenkeel._waiter, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._keeps_grant(waiter evenkeel._waiter, now timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
declare
    awaited "evenkeel"._waiter := (
        select w from "evenkeel"._waiter w where w.lane = waiter.lane and w.granted_until is null and w.vtime + 0 < 'infinity' limit 1);
begin
    return awaited.lane is not null and "evenkeel"._held_otherwise(array(
        select w.ctid from "evenkeel"._waiter_of(waiter.lane, waiter.resource_id, waiter.key) w), now) = '{}' and not exists (
        select from "evenkeel"._waiter rival, "evenkeel"._first_in(rival.lane) theirs, "evenkeel"._first_in(waiter.lane) ours
        where rival.resource_id = awaited.resource_id and rival.key = awaited.key and rival.grants >= 3 and rival.granted_until is not null
            and theirs.id < ours.id);
end $$;


--
-- Name: _key_fault(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._key_fault(what text, key text) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case
        when key = '' then format('the %s key is empty: pass null for a job without one', what)
        when octet_length(key) > 512 then format('the %s key has %s bytes, and the limit is 512', what, octet_length(key))
    end
$$;


--
-- Name: _keys_with_settings(integer, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._keys_with_settings(queue_id integer, first text, most integer) RETURNS TABLE(key text)
    LANGUAGE sql STABLE
    AS $_$
    (select l.name from "evenkeel"._limit l where l.queue_id = $1 and l.scope = 'group' and l.name >= first collate "C" order by 1 limit most)
    union (
        select distinct s.group_key from "evenkeel"._snooze s
        where s.queue_id = $1 and s.group_key >= first collate "C" and s.until > clock_timestamp() order by 1 limit most)
$_$;


--
-- Name: _lane(bytea, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lane(stream bytea, group_key text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select stream || convert_to(group_key, 'UTF8')
$$;


--
-- Name: _lapsed_holders(timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lapsed_holders(now timestamp with time zone) RETURNS bigint[]
    LANGUAGE sql STABLE
    AS $$
    select array(
        select r.id from "evenkeel"._running r where r.id = any(array(select h.job_id from "evenkeel"._holding h))
            and "evenkeel"._is_lapsed(r, (select array(select w.id from "evenkeel"._worker w where "evenkeel"._holds_lease(w, now))), now))
$$;


--
-- Name: _last_died_at(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._last_died_at(queue text) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    select coalesce(j.kept_finished_at, j.finished_at) from "evenkeel"._finished j
    where j.queue = _last_died_at.queue and j.state = 'dead' order by j.finished_at desc limit 1
$$;


--
-- Name: _latest_declarers(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._latest_declarers() RETURNS TABLE(worker text, since timestamp with time zone, settings jsonb, subscriptions jsonb)
    LANGUAGE sql STABLE
    AS $$
    select distinct on (d.digest) w.name, d.since, d.settings, d.subscriptions
    from "evenkeel"._declarer d join "evenkeel"._worker w on w.id = d.worker_id
    order by d.digest, d.since desc
$$;


--
-- Name: _lead_sequences(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lead_sequences(ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    -- A plain `s.waiting` would let a plan that was made for an empty table scan the whole key.
    update "evenkeel"._sequence s set waiting = false
    where s.waiting::int = 1 and s.ctid = any(array(
        select member.place
        from "evenkeel"._running j, "evenkeel"._sequence_member("evenkeel"._sequence_of(j.queue, j.group_key, j.options), j.id) member
        where j.id = any(ids) and j.options ? 'sequence_key'));
end $$;


--
-- Name: _lease_fault(interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lease_fault(lease interval) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when lease is null or lease <= interval '0' then 'the lease must be longer than zero' end
$$;


--
-- Name: _leave_sequences(bigint[], boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._leave_sequences(job_ids bigint[], by_operator boolean) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    announced int;
begin
    with leaving as materialized (
        select j.queue, j.group_key, j.state, s.sequence, member.place
        from "evenkeel"._finished j, "evenkeel"._sequence_of(j.queue, j.group_key, j.options) s(sequence),
            "evenkeel"._sequence_member(s.sequence, j.id) member
        where j.id = any(job_ids) and j.options ? 'sequence_key' and (by_operator or j.state <> 'dead' or (
            select k.hold_sequence from "evenkeel"._kind k where k.queue = j.queue and k.kind = j.kind) is not true)
    ), deleted as (
        delete from "evenkeel"._sequence s where s.ctid = any(array(select l.place from leaving l))
    ), noted as (
        insert into "evenkeel"._note (queue, news, sequence)
        select l.queue, 'left_sequence', l.sequence from leaving l group by l.queue, l.sequence
    )
    -- Whoever reports a success claims next, or tells the others.
    select count("evenkeel"._announce(l.queue)) into announced
    from (select distinct l.queue from leaving l where l.state <> 'succeeded') l;
end $$;


--
-- Name: _lift_stop(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lift_stop(group_key text) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    perform pg_advisory_xact_lock('"evenkeel"._snooze'::regclass::oid::int, 0);
    delete from "evenkeel"._snooze s
    where s.queue_id = any(array(select q.id from "evenkeel"._queue q where not q.is_resource order by q.id) || 0) and s.group_key = group_key;
    perform "evenkeel"._release_holds(group_key, null);
    perform "evenkeel"._announce(q.name) from "evenkeel"._queue q where not q.is_resource order by q.id;
end $$;


--
-- Name: _limit_details(integer, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._limit_details(queue_id integer, tier text, group_key text, running integer) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $_$
    select jsonb_build_object('limit', own.concurrency, 'source', own.concurrency_source, 'tier', $2, 'running', $4, 'holders', array(
        select r.id from "evenkeel"._running r where r.group_key = $3 and r.queue_id = $1 and r.era is not null order by r.started_at, r.id limit 20))
    from "evenkeel"._limits_of($1, false, $2, $3) own
$_$;


--
-- Name: _limit_source(evenkeel._scope, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._limit_source(scope evenkeel._scope, declared boolean) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select concat(case when declared then 'declared_' end, case when scope = 'groups' then 'queue' else scope end)
$$;


--
-- Name: _limit; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._limit (
    queue_id integer NOT NULL,
    scope evenkeel._scope NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    declared boolean NOT NULL,
    concurrency integer,
    rate evenkeel._rate,
    weight integer,
    paused boolean,
    max_waiting integer
);


--
-- Name: _limits_by_rank(integer, boolean, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._limits_by_rank(queue_id integer, is_whole_queue boolean, tier text, group_key text) RETURNS SETOF evenkeel._limit
    LANGUAGE sql STABLE
    AS $_$
    select * from (
        select * from "evenkeel"._own_limits($1, $4)
        union all
        select l.* from (values ('tier'::"evenkeel"._scope, tier), ('groups', '')) source(scope, name), lateral (
            select * from "evenkeel"._limit l where l.queue_id = $1 and l.scope = source.scope and l.name = source.name order by l.declared limit 2
        ) l where not is_whole_queue
        union all
        select * from "evenkeel"._limit l where is_whole_queue and l.queue_id = $1 and l.scope = 'queue'
    ) l
    -- The type lists the scopes from the widest to the narrowest.
    order by l.scope desc, l.declared
$_$;


--
-- Name: _limits_of(integer, boolean, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._limits_of(queue_id integer, is_whole_queue boolean, tier text, group_key text) RETURNS TABLE(concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb, weight integer, weight_source text, declared_weight integer)
    LANGUAGE sql STABLE
    AS $_$
    select
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null))[1], 2147483647),
        coalesce((array_agg("evenkeel"._limit_source(l.scope, l.declared)) filter (where l.concurrency is not null))[1], 'default'),
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null and l.declared))[1], 2147483647),
        to_jsonb("evenkeel"._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null))[1])),
        coalesce((array_agg("evenkeel"._limit_source(l.scope, l.declared)) filter (where l.rate is not null))[1], 'default'),
        to_jsonb("evenkeel"._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null and l.declared))[1])),
        coalesce((array_agg(l.weight) filter (where l.weight is not null))[1], 1),
        coalesce((array_agg("evenkeel"._limit_source(l.scope, l.declared)) filter (where l.weight is not null))[1], 'default'),
        coalesce((array_agg(l.weight) filter (where l.weight is not null and l.declared))[1], 1)
    from "evenkeel"._limits_by_rank($1, $2, $3, $4) l
$_$;


--
-- Name: _link_children(bigint, text, bigint[], boolean[], boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._link_children(job_id bigint, name text, ids bigint[], are_duplicates boolean[], may_wait_for_others boolean) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    strangers bigint[];
begin
    if true = any(are_duplicates) then
        strangers := array(select j.id from unnest(ids, are_duplicates) j(id, is_duplicate) group by j.id having bool_and(j.is_duplicate));
        perform "evenkeel"._hold_off_purge(strangers), "evenkeel"._add_errands('watch', strangers);
    end if;
    insert into "evenkeel"._edge (job_id, step, state, place, target_id, is_child, is_required)
    select job_id, name, 'open', j.place, j.id, j.id not in (select unnest(strangers)), false from unnest(ids) with ordinality j(id, place);
    if may_wait_for_others then
        perform "evenkeel"._raise_fault('start children', "evenkeel"._circle_fault(job_id, ids));
    end if;
end $$;


--
-- Name: _list_key_spellings(evenkeel._queue_streams, text[], text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._list_key_spellings(streams evenkeel._queue_streams, lower_case text[], upper_case text[]) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
declare
    most constant int := 4;
    beginnings text[] := array['', ' ', '  ', E'\t'];
begin
    for place in 1 .. cardinality(lower_case) loop
        beginnings := array(
            select longer.text from unnest(beginnings) b(text), lateral (select b.text || lower_case[place] union select b.text || upper_case[place]) longer(text)
            where "evenkeel"._group_keys(streams, longer.text, null, 1) <> '{}' order by longer.text collate "C" desc limit most);
        exit when beginnings = '{}';
    end loop;
    return beginnings;
end $$;


--
-- Name: _list_neighbours(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._list_neighbours(worker_id bigint) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return (
        select coalesce(json_agg(json_build_array(other.id, other.lock_file)), '[]')::text from "evenkeel"._worker other
        where other.id <> worker_id and other.lock_file -> 'boot' = (select own.lock_file -> 'boot' from "evenkeel"._worker own where own.id = worker_id));
end $$;


--
-- Name: _list_ready_groups(bytea[], text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._list_ready_groups(streams bytea[], next_key text, most integer) RETURNS TABLE(group_keys text[], heads tid[], newest bigint)
    LANGUAGE sql STABLE
    AS $$
    select array_agg(g.group_key), array_agg(g.head), max(g.id)
    from (
        select distinct on (hopped.group_key) hopped.*
        from unnest(streams) s(stream), lateral (
            with recursive hop(group_key, priority, id, head, next_lane) as (
                select null::text collate "C", null::smallint, null::bigint, null::tid, "evenkeel"._lane(s.stream, next_key)
                union all
                select first.*
                from hop, lateral (
                    select j.group_key, j.priority, j.id, j.ctid, "evenkeel"._lane(substr(j.lane, 1, 8), j.group_key || chr(1)) as next_lane
                    from "evenkeel"._ready j
                    where j.lane >= hop.next_lane
                    order by j.lane, j.priority desc, j.id limit 1
                ) first
                -- Inside the probe this would be compared with every entry on the page.
                where substr(first.next_lane, 1, 8) = s.stream
            )
            select hop.group_key, hop.priority, hop.id, hop.head from hop offset 1 limit most
        ) hopped
        order by hopped.group_key, hopped.priority desc, hopped.id limit most
    ) g
$$;


--
-- Name: _list_resource_wait_causes(bytea, jsonb, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._list_resource_wait_causes(lane bytea, uses jsonb, now timestamp with time zone) RETURNS TABLE(reason text, details jsonb)
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return query
    with keys as materialized (
        select k.*, m.tier, l.concurrency_source, l.rate_source, jsonb_build_object('resource', k.resource, 'key', k.key) as names,
            (select q.paused from "evenkeel"._queue q where q.id = k.resource_id) as is_wholly_paused,
            "evenkeel"._refilled_for(k.cost, k.rate, k.spent, k.throttled_until, now) as refilled_at
        from "evenkeel"._read_use_rooms(uses, now) k
        left join lateral (select * from "evenkeel"._tier_member m where m.group_key = k.key limit 1) m on true,
        "evenkeel"._resource_limits_of(k.resource_id, m.tier, k.key) l
    ), reasons(rank, reason, details) as (
        select distinct 1, 'resource_undefined', k.names - 'key' from keys k where not k.is_defined
        union all select 2, 'cost_too_high', k.names || jsonb_build_object('cost', k.cost, 'most', k.most_cost, 'is_burst', k.most_cost <> k.concurrency)
            from keys k where k.cost > k.most_cost
        union all (select distinct on (k.resource, case when not k.is_wholly_paused then k.key end)
            3, 'resource_paused', k.names || jsonb_build_object('is_whole', k.is_wholly_paused) from keys k where k.paused)
        union all select 4, 'resource_snoozed', k.names || jsonb_build_object('until', k.snoozed_until) from keys k where k.snoozed_until is not null
        union all select 5, 'resource_at_limit', k.names || jsonb_build_object(
                'cost', k.cost, 'limit', k.concurrency, 'source', k.concurrency_source, 'tier', k.tier, 'in_use', k.running, 'holders', array(
                    select h.job_id from "evenkeel"._holding h where h.key = k.key and h.resource_id = k.resource_id order by h.since, h.job_id limit 20))
            from keys k where k.cost <= k.most_cost and k.cost > k.concurrency - k.running
        union all select 6, 'resource_throttled', k.names || jsonb_build_object(
                'cost', k.cost, 'until', k.refilled_at, 'rate', k.rate, 'source', k.rate_source, 'tier', k.tier)
            from keys k where k.cost <= k.most_cost and k.refilled_at is not null
        union all select 7, 'resource_reserved', k.names || jsonb_build_object('job', j.id)
            from keys k, lateral (
                -- Flows with a grant come before those in line, and this job's own before the others.
                select ahead.lane from (
                    select (w.lane <> lane)::int - 2 as place, w.lane from "evenkeel"._waiter w
                    where w.resource_id = k.resource_id and w.key = k.key and w.granted_until > now and (w.lane = lane or k.cost > k.room - k.granted)
                    union all select l.place, (l.waiter).lane
                    from "evenkeel"._read_line(k.resource_id, k.key, now) with ordinality l(stored_at, waiter, used, place)
                    -- A flow that has no place passes those that have one, even if it has yet to join the line.
                    where (select bool_or(h.lane = lane) or not bool_or(h.lane = (l.waiter).lane)
                        from "evenkeel"._holding h where h.key = k.key and h.resource_id = k.resource_id) is not false
                ) ahead order by ahead.place limit 1
            ) first, "evenkeel"._first_in(first.lane) j
            where k.cost <= k.room and first.lane <> lane
    )
    select r.reason, r.details from reasons r order by r.rank, r.details ->> 'resource' collate "C", r.details ->> 'key' collate "C";
end $$;


--
-- Name: _list_wait_causes(bigint, evenkeel._queue, text, text, jsonb, timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._list_wait_causes(job_id bigint, q evenkeel._queue, kind text, group_key text, options jsonb, due_at timestamp with time zone, now timestamp with time zone) RETURNS TABLE(reason text, details jsonb)
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    tier text := (select m.tier from "evenkeel"._tier_member m where m.group_key = group_key);
    deadline timestamptz := options ->> 'deadline';
    head bigint := coalesce("evenkeel"._unmoved_member(q.name, kind, group_key, options),
        (select h.job_id from "evenkeel"._sequence_head("evenkeel"._sequence_of(q.name, group_key, options)) h));
    queue_running int := (select count(*) from "evenkeel"._running r where q.concurrency is not null and r.queue_id = q.id and r.era is not null);
    queue_throttled_until timestamptz := ("evenkeel"._admit_queue(q, now)).throttled_until;
    standing record;
    whole record;
    served record;
begin
    select * into standing from "evenkeel"._read_group_room(q, group_key, now);
    select * into whole from "evenkeel"._limits_of(q.id, true, null, null);
    select count(*) > 0 as queue, bool_or("evenkeel"._stream(q.name, kind) = any(w.streams)) as kind into served
    from "evenkeel"._worker w where q.id = any(w.queue_ids) and "evenkeel"._holds_lease(w, now);

    return query
    select 'past_deadline', jsonb_build_object('deadline', deadline) where deadline <= now
    union all select 'not_due', jsonb_build_object('until', due_at, 'cause', "evenkeel"._delay_cause(j.options, j.attempt, j.rescues))
        from "evenkeel"._job_row(job_id) j where due_at > now
    union all select 'suspect', jsonb_build_object('rescues', j.rescues)
        from "evenkeel"._job_row(job_id) j where due_at > now and "evenkeel"._is_suspect(j.rescues)
    union all (select 'group_held', jsonb_build_object('name', h.name, 'since', h.since) from "evenkeel"._hold h where h.group_key = group_key order by h.name)
    union all select 'queue_paused', null where q.paused
    union all select 'group_paused', null where standing.paused
    union all select 'queue_unserved', jsonb_build_object('queue', q.name) where not served.queue
    union all select 'kind_unserved', jsonb_build_object('kind', kind) where not served.kind
    union all select 'behind', jsonb_build_object('job', head, 'state', j.state, 'sequence', options ->> 'sequence_key')
        from "evenkeel"._job_row(head) j where head <> job_id
    union all select 'gathering', jsonb_build_object('until', min(r.due_at)) from "evenkeel"._recheck r
        where (r.gathering).lane = (select j.lane from "evenkeel"._ready_row(job_id) j) having min(r.due_at) > now
    union all select 'group_snoozed', jsonb_build_object('until', standing.snoozed_until) where standing.snoozed_until is not null
    union all select 'group_at_limit', "evenkeel"._limit_details(q.id, tier, group_key, standing.running) where standing.running >= standing.concurrency
    union all select 'queue_at_limit', jsonb_build_object(
            'limit', q.concurrency, 'source', whole.concurrency_source, 'running', queue_running,
            'holders', array(select r.id from "evenkeel"._running r where r.queue_id = q.id and r.era is not null order by r.started_at, r.id limit 20))
        where queue_running >= q.concurrency
    union all select 'group_throttled', jsonb_build_object(
            'until', standing.throttled_until, 'rate', standing.rate, 'source', own.rate_source, 'tier', tier)
        from "evenkeel"._limits_of(q.id, false, tier, group_key) own where standing.throttled_until is not null
    union all select 'queue_throttled', jsonb_build_object('until', queue_throttled_until, 'rate', q.rate, 'source', whole.rate_source)
        where queue_throttled_until is not null;
    if options ? 'uses' then
        return query select * from "evenkeel"._list_resource_wait_causes("evenkeel"._ready_lane(q.name, kind, group_key, false, options), options -> 'uses', now);
    end if;
end $$;


--
-- Name: _live_declarer(text, text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._live_declarer(queue text, scope text, name text, field text) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select w.name from "evenkeel"._declarer d join "evenkeel"._worker w on w.id = d.worker_id
    where "evenkeel"._holds_lease(w, now())
        and d.settings @> jsonb_build_array(jsonb_build_object('queue', $1, 'scope', $2, 'name', $3, 'field', $4))
    limit 1
$_$;


--
-- Name: _locate_job(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._locate_job(job_id bigint) RETURNS TABLE(state text, place tid, created_at timestamp with time zone, run_at timestamp with time zone, attempt integer, queue text, options jsonb)
    LANGUAGE sql STABLE
    AS $$
    select 'ready', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from "evenkeel"._ready j where j.ctid = (select r.place from "evenkeel"._ready_row(job_id) r)
    union all
    select 'scheduled', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from "evenkeel"._scheduled j where j.id = job_id
    union all
    select 'running', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from "evenkeel"._running j where j.id = job_id
    limit 1
$$;


--
-- Name: _lock_claim(bigint, bigint, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_claim(job_id bigint, claim bigint, longest_idle interval) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    holds boolean := false;
    hint text;
begin
    perform pg_advisory_xact_lock_shared('"evenkeel"._completion'::regclass::oid::int, "evenkeel"._completion_key(job_id));
    begin
        -- The weakest lock that does so.
        perform from "evenkeel"._running r
        where r.id = any(array[job_id]) and r.claim = claim and r.completion_barred is null
        for key share;
        holds := found;
    exception when serialization_failure then
        -- Without a hint, the row has gone since the snapshot. With one, the conflict is the caller's own.
        get stacked diagnostics hint = pg_exception_hint;
        if hint <> '' then
            raise;
        end if;
    end;
    if not holds then
        perform "evenkeel"._raise_stale_claim(job_id);
    end if;

    -- A crash must not undo the writes of a handler that goes on.
    perform "evenkeel"._commit_durably();
    if current_setting('idle_in_transaction_session_timeout')::interval not between '1 ms' and longest_idle then
        perform set_config('idle_in_transaction_session_timeout', ceil(extract(epoch from longest_idle) * 1000)::text, true);
    end if;
end $$;


--
-- Name: _lock_declarers(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_declarers() RETURNS void
    LANGUAGE sql
    AS $$
    select pg_advisory_xact_lock('"evenkeel"._declarer'::regclass::oid::int, 0)
$$;


--
-- Name: _lock_followers(tid, integer, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_followers(first tid, most integer, now timestamp with time zone) RETURNS TABLE(place tid, bytes integer)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    head "evenkeel"._ready := (select j from "evenkeel"._ready j where j.ctid = first);
    lane bytea := "evenkeel"._ready_lane(head.queue, head.kind, head.group_key, false, head.options);
    last_id bigint := head.id;
    member record;
begin
    for member in
        select s.job_id, j.* from (
            select s.job_id from "evenkeel"._sequence s where s.sequence = "evenkeel"._sequence_of(head.queue, head.group_key, head.options)
            order by s.waiting, s.job_id offset 1 limit most
        ) s left join lateral (
            select j.ctid, "evenkeel"._payload_bytes(j.payload, j.options) as bytes from "evenkeel"._ready j
            where j.ctid = (select r.place from "evenkeel"._ready_row(s.job_id) r) and "evenkeel"._may_share_call(j.options, j.rescues, now)
                and "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, false, j.options) = lane
            for update skip locked
        ) j on true
    loop
        -- Jobs that have started go by their ids, so one that committed late would pass the others.
        exit when member.ctid is null or member.job_id < last_id;
        last_id := member.job_id;
        place := member.ctid;
        bytes := member.bytes;
        return next;
    end loop;
end $$;


--
-- Name: _lock_limits(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_limits(queue text) RETURNS integer
    LANGUAGE plpgsql
    SET lock_timeout TO '20s'
    AS $$
declare
    queue_id int;
begin
    queue_id := "evenkeel"._queue_id(queue);
    perform pg_advisory_xact_lock("evenkeel".lock_class(), queue_id);
    perform "evenkeel"._commit_durably(), "evenkeel"._announce(queue);
    return queue_id;
exception when lock_not_available then
    raise lock_not_available using message = format(
        'the limits of %s are unchanged: a transaction that fetched from it has been open for 20 s. End it and try again',
        "evenkeel"._owner_in_words(queue));
end $$;


--
-- Name: _lock_queue(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_queue(queue_id integer) RETURNS boolean
    LANGUAGE sql
    AS $$
    select case when pg_try_advisory_xact_lock("evenkeel".lock_class(), queue_id) then true else "evenkeel"._await_queue(queue_id) end
$$;


--
-- Name: _lock_resource(evenkeel._claimer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_resource(INOUT claimer evenkeel._claimer, resource_id integer) RETURNS evenkeel._claimer
    LANGUAGE plpgsql
    AS $$
begin
    if resource_id = any(claimer.resource_ids) then
        return;
    elsif (case when resource_id > all(claimer.resource_ids) and not claimer.is_contended then "evenkeel"._lock_queue(resource_id)
        else pg_try_advisory_xact_lock("evenkeel".lock_class(), resource_id) end)
    then
        claimer.resource_ids := claimer.resource_ids || resource_id;
        perform "evenkeel"._read_notes(q.name) from "evenkeel"._queue q
        where q.id = resource_id and (select true from "evenkeel"._note n where n.queue = q.name limit 1);
    else
        claimer.is_contended := true;
    end if;
end $$;


--
-- Name: _lock_riders(tid, evenkeel._arrival, integer, boolean, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_riders(leader tid, flow evenkeel._arrival, size integer, shares_sequences boolean, now timestamp with time zone, OUT riders tid[], OUT bytes bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    most_bytes int := "evenkeel"._batch_bytes();
    has_moves boolean := exists (select from "evenkeel"._kind_move);
begin
    select array_agg(j.place) filter (where j.place <> leader), sum(j.bytes + 1000) into riders, bytes
    from (
        select j.*, sum(j.bytes) over (rows unbounded preceding) - j.bytes as earlier_bytes from (
            select member.* from (
                select j.ctid, j.id, j.options, "evenkeel"._payload_bytes(j.payload, j.options) as bytes from "evenkeel"._ready j where j.ctid = leader
                union all
                select * from (
                    select j.ctid, j.id, j.options, "evenkeel"._payload_bytes(j.payload, j.options) from "evenkeel"._ready j
                    where j.lane = flow.lane and j.priority <= flow.priority and j.id >= flow.floor and j.ctid <> leader
                        and "evenkeel"._may_share_call(j.options, j.rescues, now)
                        and case when j.options ? 'sequence_key' then j.id = (
                            select h.job_id from "evenkeel"._sequence_head("evenkeel"._sequence_of(j.queue, j.group_key, j.options)) h)
                            and not (has_moves and "evenkeel"._awaits_move(j.queue, j.kind, j.group_key, j.options)) else true end
                    order by j.priority desc, j.id limit size for update skip locked
                ) others
            ) j, lateral (
                select j.ctid as place, j.bytes
                union all
                select * from "evenkeel"._lock_followers(j.ctid, size - 1, now) where shares_sequences and j.options ? 'sequence_key'
            ) member
            limit size
        ) j
    ) j
    where j.earlier_bytes < most_bytes;
end $$;


--
-- Name: _lock_running(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_running(ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return array(
        select r.id from "evenkeel"._running r where r.id = any(ids)
        except select unnest(array(select r.id from "evenkeel"._running r where r.id = any(ids) for update skip locked)));
end $$;


--
-- Name: _lock_sequence(bytea, text[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lock_sequence(sequence bytea, kinds text[], to_queue text) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    members bigint[] := array(select s.job_id from "evenkeel"._sequence s where s.sequence = sequence);
begin
    perform "evenkeel"._raise_fault('move a job', format(
        'job %s of its sequence would go along, and no worker has declared its kind %s in the queue %s', member.id, to_json(j.kind), to_json(to_queue)))
    from unnest(members) member(id), "evenkeel"._job_row(member.id) j
    where j.kind <> all(kinds) and exists (select from "evenkeel"._kind k where k.queue = j.queue and k.kind = j.kind offset 0)
        and not exists (select from "evenkeel"._kind k where k.queue = to_queue and k.kind = j.kind offset 0);

    -- The lock on a running job would hold up its worker's reports, so it is not taken in vain.
    if exists (select from "evenkeel"._running r where r.id = any(members)) or cardinality("evenkeel"._try_lock_jobs(members)) < cardinality(members) then
        return null;
    end if;
    return case when not exists (select from "evenkeel"._running r where r.id = any(members)) then members end;
end $$;


--
-- Name: _longest_waiting(evenkeel._queue_streams, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._longest_waiting(streams evenkeel._queue_streams, most integer) RETURNS text[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    return array(
        select j.group_key
        from (
            select j.group_key, j.run_at
            from unnest(streams.every) s(stream), "evenkeel"._list_ready_groups(array[s.stream], chr(1), 2000) swept, lateral (
                select j.group_key, j.run_at from "evenkeel"._ready j where j.ctid = any(swept.heads) offset 0
            ) j
            union all
            select * from "evenkeel"._oldest_ready_jobs(streams.queue_name, 10000) j where j.group_key <> ''
        ) j
        group by j.group_key order by min(j.run_at), j.group_key limit most);
end $$;


--
-- Name: _mail_arrivals(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._mail_arrivals() RETURNS trigger
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
begin
    insert into "evenkeel"._mail (queue, entries, arrivals)
    select l.queue, count(*), array_agg(l.arrival) from (
        select j.queue, (j.lane, j.kind, j.group_key, max(j.priority), min(j.id), count(*) = 1)::"evenkeel"._arrival as arrival,
            row_number() over () / 1000 as part
        from added j group by j.lane, j.queue, j.kind, j.group_key having substr(j.lane, 1, 8) = "evenkeel"._stream(min(j.queue), j.kind)
    ) l group by l.queue, l.part;
    return null;
end $$;


--
-- Name: _make_limit_changes(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._make_limit_changes() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
declare
    changes "evenkeel"._limit_change[];
    queues text[];
begin
    with taken as (delete from "evenkeel"._limit_change c returning c)
    select array_agg(t.c order by (t.c).id), array_agg(distinct (t.c).queue) into changes, queues from taken t;

    -- Rows and locks are taken in the order of a claim, whatever that of the calls, so two commits cannot deadlock.
    perform "evenkeel"._queue_id(q.name) from unnest(queues) q(name);
    perform "evenkeel"._lock_limits(q.name) from "evenkeel"._queue q where q.name = any(queues) order by q.is_resource, q.id;
    perform "evenkeel"._change_limits(c.queue, c.edits) from unnest(changes) c;
    return null;
end $$;


--
-- Name: _make_ready(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._make_ready(job_ids bigint[]) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    promoted int;
begin
    with due as (
        delete from "evenkeel"._scheduled j where j.id = any(job_ids) returning j.*
    ), ready as (
        insert into "evenkeel"._ready (lane, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, j.options ? 'sequence_key', j.options),
            j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
        from due j
    ), noted as (
        -- The next claim brings forward those that are first in their sequences.
        insert into "evenkeel"._note (queue, news, sequence)
        select distinct j.queue, 'joined_sequence'::"evenkeel"._news, "evenkeel"._sequence_of(j.queue, j.group_key, j.options)
        from due j where j.options ? 'sequence_key'
    ), announced as materialized (
        select count(*) as jobs, "evenkeel"._announce(j.queue) from due j group by j.queue
    )
    select coalesce(sum(a.jobs), 0) into promoted from announced a;
    return promoted;
end $$;


--
-- Name: _make_scheduled(tid[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._make_scheduled(places tid[], due_at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    with taken as (
        delete from "evenkeel"._ready j where j.ctid = any(places) returning j.*
    )
    insert into "evenkeel"._scheduled (id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
    select j.id, j.created_at, coalesce(due_at, j.run_at), j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    from taken j;
end $$;


--
-- Name: _mark_awaited(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._mark_awaited(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    mark constant jsonb := '{"awaited": true}';
begin
    update "evenkeel"._scheduled j set options = coalesce(j.options, '{}') || mark where j.id = any(job_ids) and j.options -> 'awaited' is null;
    update "evenkeel"._running j set options = coalesce(j.options, '{}') || mark where j.id = any(job_ids) and j.options -> 'awaited' is null;
    update "evenkeel"._ready j set options = coalesce(j.options, '{}') || mark
    where j.ctid = any(array(select r.place from unnest(job_ids) named(id), "evenkeel"._ready_row(named.id) r)) and j.options -> 'awaited' is null;
end $$;


--
-- Name: _may_share_call(jsonb, integer, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._may_share_call(options jsonb, rescues integer, now timestamp with time zone) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select (options ? 'alone' or (options ->> 'deadline')::timestamptz <= now) is not true and not "evenkeel"._is_suspect(rescues)
$$;


--
-- Name: _may_start_suspect(evenkeel._claimer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._may_start_suspect(claimer evenkeel._claimer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    -- The worker may be claiming from another queue, under another queue's lock.
    if not pg_try_advisory_xact_lock('"evenkeel"._running'::regclass::oid::int, (claimer.worker_id % 2147483647)::int) then
        return false;
    end if;
    return not exists (
        select from "evenkeel"._running r
        where "evenkeel"._is_suspect(r.rescues) and (r.worker_id = claimer.worker_id or r.claim = claimer.claim));
end $$;


--
-- Name: _most_bytes_in_row(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._most_bytes_in_row() RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select 1800
$$;


--
-- Name: _scheduled; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._scheduled (
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    run_at timestamp with time zone NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    rescues integer DEFAULT 0 NOT NULL,
    priority smallint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    group_key text NOT NULL COLLATE pg_catalog."C",
    options jsonb,
    payload json
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _move_key(evenkeel._scheduled, evenkeel._scheduled); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._move_key(was evenkeel._scheduled, job evenkeel._scheduled) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '5ms'
    AS $$
begin
    -- A key that outlasts the start is also kept where it was, to keep out the duplicates of a producer that gives no group.
    delete from "evenkeel"._unique spent
    where spent.ctid = any(array(
        select u.ctid from "evenkeel"._unique u
        where u.key = any((select * from "evenkeel"._scoped_keys(was.queue, was.kind, was.group_key, was.options))::bytea[])
            and u.job_id = job.id and u.held_until = 'started'
        for update skip locked));

    -- A period counts from the job's tick, or else from its enqueue.
    perform "evenkeel"._take_keys(scoped.keys, job.id, jsonb_build_object('tick_us', extract(epoch from job.created_at) * 1e6) || job.options)
    from "evenkeel"._scoped_keys(job.queue, job.kind, job.group_key, job.options) scoped;
exception when lock_not_available then
    null;
end $$;


--
-- Name: _move_to_running(evenkeel._claimer, tid[], jsonb, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._move_to_running(claimer evenkeel._claimer, places tid[], means jsonb, leader bigint DEFAULT NULL::bigint, OUT ids bigint[], OUT groups text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    has_sequences boolean;
begin
    if leader is not null then
        select false, null, null into claimer.capped, claimer.era, claimer.kinds_hash;
    end if;
    with taken as (
        delete from "evenkeel"._ready j where j.ctid = any(places) returning j.*
    ), started as (
        insert into "evenkeel"._running (
            claim, started_at, worker_id, call_number, expires_at, queue_id, capped, era, kinds_hash, batch, expected, attempts_allowed,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select claimer.claim, claimer.now, claimer.worker_id, claimer.call_number, claimer.now + claimer.lease, claimer.queue_id, claimer.capped,
            claimer.era, claimer.kinds_hash, leader, (means ->> j.group_key)::real,
            coalesce((j.options -> 'max_attempts')::int, claimer.attempts_allowed[array_position(claimer.kinds, j.kind)]),
            j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
    )
    select array_agg(j.id), array_agg(j.group_key), bool_or(j.options ? 'sequence_key') into ids, groups, has_sequences from taken j;
    if has_sequences then
        perform "evenkeel"._lead_sequences(ids);
    end if;
end $$;


--
-- Name: _moved_to(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._moved_to(queue text, kind text) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select m.to_queue from "evenkeel"._kind_move m where m.queue = $1 and m.kind = $2
$_$;


--
-- Name: _name_fault(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._name_fault(what text, name text) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case
        when name is null or name = '' then format('the %s name is empty', what)
        when octet_length(name) > 128 then
            format('the %s name has %s bytes, and the limit is 128', what, octet_length(name))
        when name collate "C" ~ E'[\\x01-\\x1f\\x7f-\\x9f]' or name collate "C" <> btrim(name) then
            format('the %s name %s has a control character, or a space at one end', what, to_json(name))
    end
$$;


--
-- Name: _needs_new_era(evenkeel._queue); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._needs_new_era(q evenkeel._queue) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
begin
    if now < q.era_lasts_until or not exists (
        select from (
            select from "evenkeel"._finished j where j.queue = q.name and j.state = 'succeeded' and j.finished_at > q.era_began_at
            order by j.finished_at desc offset 499 limit 1) j)
    then
        return false;
    end if;
    return (
        select age(j.xmin) from "evenkeel"._finished j
        where j.queue = q.name and j.state = 'succeeded' and j.finished_at < now - interval '2 seconds' order by j.finished_at desc limit 1
    ) <= any(
        select greatest(age(a.backend_xid), case when coalesce(a.datname = current_database(), true) then age(a.backend_xmin) end)
        from pg_catalog.pg_stat_activity a where a.backend_type is distinct from 'autovacuum worker'
        union all select age(p.transaction) from pg_catalog.pg_prepared_xacts p
        union all select age(s.xmin) from pg_catalog.pg_replication_slots s);
end $$;


--
-- Name: _needs_receipt(timestamp with time zone, real, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._needs_receipt(started_at timestamp with time zone, expected real, seconds double precision) RETURNS boolean
    LANGUAGE sql
    AS $$
    select abs(greatest(seconds, "evenkeel"._tick()) - greatest(expected, "evenkeel"._tick())) > greatest("evenkeel"._tick(), expected / 8)
        or clock_timestamp() - started_at not between interval '0' and "evenkeel"._slow_after()
$$;


--
-- Name: _never(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._never() RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE
    AS $$
    select timestamptz '10000-01-01 00:00+00'
$$;


--
-- Name: _new_ids(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._new_ids(jobs integer) RETURNS bigint[]
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
begin
    return array(select nextval('"evenkeel"._job_id') from (select generate_series(1, jobs)) job);
end $$;


--
-- Name: _next_claim_at(evenkeel._rate, double precision, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_claim_at(rate evenkeel._rate, spent double precision, spent_at timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    select case when spent > rate.burst - 1 + 1e-9 then spent_at
        + ceil((least(spent, rate.burst) - rate.burst + 1) * rate.period_seconds / rate.claims * 1e6) * interval '1 microsecond' end
$$;


--
-- Name: _next_claim_token(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_claim_token() RETURNS bigint
    LANGUAGE sql
    AS $$
    select greatest(nextval('"evenkeel"._claim_token'), "evenkeel"._epoch_micros(clock_timestamp()))
$$;


--
-- Name: _next_round(evenkeel._round, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_round(INOUT round evenkeel._round, ticks double precision) RETURNS evenkeel._round
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
    round.vtime := round.vtime + ticks;
    round.horizon := null;
    round.next_key := '';
end $$;


--
-- Name: _next_tick(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_tick() RETURNS double precision
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    if exists (select from "evenkeel"._departed_declarers()) then
        return 0;
    end if;
    return date_part('epoch', (select s.due_at from "evenkeel"._schedule s order by s.due_at limit 1) - clock_timestamp());
end $$;


--
-- Name: _next_turns(evenkeel._claimer, evenkeel._round, integer, text[], boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_turns(claimer evenkeel._claimer, round evenkeel._round, most integer, passed text[], only_quiet boolean, OUT turns evenkeel._turn[], OUT keys text[], OUT ring_keys text[], OUT means jsonb, OUT bound double precision, OUT ring_end text, OUT are_plain boolean, OUT have_flows boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    ordered record;
begin
    -- A group that came after the round began waits for the next, so new groups cannot keep one from ending.
    select array_agg((a.ctid, a.group_key, a.lane, a.priority, a.floor, a.is_lone, null, null, null)::"evenkeel"._turn),
        coalesce(array_agg(a.group_key), '{}'), not bool_or(a.is_lone), bool_or(a.lane is null)
    into turns, ring_keys, are_plain, have_flows
    from (
        select a.ctid, a.* from "evenkeel"._account a
        where a.book = claimer.book and a.pool = claimer.pool and a.vtime is null and a.group_key >= round.next_key
            and a.since <= coalesce(round.horizon, a.since) and (not claimer.is_partial or "evenkeel"._has_kinds(a, claimer.kinds))
        order by a.pool, a.group_key limit most
    ) a;
    keys := ring_keys;
    -- No key lies between a key and that key followed by chr(1).
    ring_end := coalesce(keys[most] || chr(1), '');
    bound := case when ring_end <> '' then 0 when round.next_key = '' then float8 'infinity' else 0.999 end;

    if claimer.has_order then
        select array_agg(a.turn) as turns, array_agg((a.turn).key) as keys, array_agg((a.turn).mean::text) as means,
            count(*) filter (where (a.turn).lead <= 0)::int as lagging, bool_or((a.turn).lane is null) as have_flows
        into ordered from (
            select a.turn from (
                select (a.ctid, a.group_key, a.lane, a.priority, a.floor, a.is_lone,
                    "evenkeel"._first_start(a.vtime - round.vtime, "evenkeel"._charge_of(a.mean, a.weight)), a.mean, a.is_quiet)::"evenkeel"._turn as turn, a.vtime
                from "evenkeel"._account a
                where a.book = claimer.book and a.wake_at is null and a.pool = claimer.pool and a.vtime is not null and a.has_jobs
                    and a.vtime <= case when bound = 0 and not only_quiet then round.vtime else 'infinity' end
                    and (a.group_key = any(passed)) is not true and (a.is_quiet or not only_quiet)
                    and (not claimer.is_partial or "evenkeel"._has_kinds(a, claimer.kinds))
                order by a.wake_at, a.vtime limit most
            ) a order by (a.turn).lead, a.vtime
        ) a;
        if ordered.keys is not null then
            turns := ordered.turns[:ordered.lagging] || turns || ordered.turns[ordered.lagging + 1:];
            keys := ordered.keys[:ordered.lagging] || keys || ordered.keys[ordered.lagging + 1:];
            means := jsonb_object(ordered.keys, ordered.means);
            bound := least(bound, case when ordered.keys[most] is not null then greatest((ordered.turns[most]).lead, 0) end);
            are_plain := false;
            have_flows := have_flows or ordered.have_flows;
        end if;
    end if;
end $$;


--
-- Name: _next_wake(integer, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_wake(queue_id integer, book bigint) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $_$
begin
    return least(
        (select a.wake_at from "evenkeel"._account a where a.book = $2 and a.vtime is not null and a.has_jobs and a.wake_at < 'infinity' order by a.wake_at limit 1),
        (select r.due_at from "evenkeel"._recheck r where r.queue_id = $1 order by r.due_at limit 1));
end $_$;


--
-- Name: _notify(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._notify(hint text) RETURNS void
    LANGUAGE sql
    AS $$
    select case when current_setting('evenkeel' || '.notify', true) is distinct from 'off' then pg_notify("evenkeel"._channel(), hint) end
$$;


--
-- Name: _oldest_ready_jobs(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._oldest_ready_jobs(queue text, most integer) RETURNS TABLE(group_key text, run_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $_$
    select j.group_key, j.run_at from (select j.queue, j.group_key, j.run_at from "evenkeel"._ready j order by j.id limit most) j
    where j.queue = $1
$_$;


--
-- Name: _oldest_ready_uses(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._oldest_ready_uses() RETURNS TABLE(resource text, key text, cost integer)
    LANGUAGE sql STABLE
    AS $$
    select u.resource, u.key, max(u.cost)
    from (select j.options from "evenkeel"._ready j order by j.id limit 1000) j, jsonb_to_recordset(j.options -> 'uses') u(resource text, key text, cost int)
    group by u.resource, u.key
$$;


--
-- Name: _open_accounts(evenkeel._queue, evenkeel._arrival[], text[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._open_accounts(q evenkeel._queue, arrivals evenkeel._arrival[], kinds text[], pool integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    has_order boolean;
    flows "evenkeel"._arrival[];
begin
    with groups as materialized (
        select g.*, a.ctid as place, a.vtime is not null as is_in_order, a.has_jobs as had_jobs,
            (g.arrivals[1]).lane <> any(g.lanes) or (a.has_jobs and a.lane is distinct from (g.arrivals[1]).lane) is true as has_several,
            case when a.has_jobs and a.lane is not null
                then (a.lane, a.kind, a.group_key, a.priority, a.floor, false)::"evenkeel"._arrival end as earlier,
            not a.has_jobs or (a.lane is not null and (a.is_lone or a.lane <> any(g.lanes) or a.priority < g.priority or a.floor > g.floor)) as has_news
        from (
            select l.group_key, case when l.kind = any(kinds) then pool else "evenkeel"._pool_of(q, l.kind) end as pool,
                array_agg(l) as arrivals, array_agg(l.lane) as lanes, max(l.priority) as priority, min(l.floor) as floor,
                count(*) = 1 and bool_and(l.is_lone) as is_lone
            from unnest(arrivals) l
            -- Most arrivals behind a backlog are no news, and cost a third less if they are dropped here.
            where (
                select true from "evenkeel"._account_of(q.book, pool, l.group_key) a
                where a.has_jobs and a.lane = l.lane and not a.is_lone and a.priority >= l.priority and a.floor <= l.floor) is null
            group by 1, 2
        ) g left join lateral "evenkeel"._account_of(q.book, g.pool, g.group_key) a on true
    ), opened as (
        insert into "evenkeel"._account (book, pool, group_key, has_jobs, since, lane, kind, priority, floor, is_lone)
        select q.book, g.pool, g.group_key, true, g.floor, case when not g.has_several then g.lanes[1] end, (g.arrivals[1]).kind,
            g.priority, g.floor, g.is_lone
        from groups g where g.place is null
    ), changed as (
        update "evenkeel"._account a set has_jobs = true, lane = case when not g.has_several then g.lanes[1] end, kind = (g.arrivals[1]).kind,
            priority = greatest(g.priority, (g.earlier).priority), floor = least(g.floor, (g.earlier).floor), is_lone = g.is_lone and not g.had_jobs,
            wake_at = case when g.had_jobs then a.wake_at end, is_quiet = a.is_quiet or not g.had_jobs
        from groups g where g.has_news and a.ctid = g.place
    )
    select bool_or(g.is_in_order), array(select unnest(g.arrivals || g.earlier) from groups g where g.has_several) into has_order, flows from groups g;

    if flows <> '{}' then
        insert into "evenkeel"._flow as f
        select q.book, case when l.kind = any(kinds) then pool else "evenkeel"._pool_of(q, l.kind) end, l.group_key, l.lane, l.kind, max(l.priority),
            min(l.floor), min(l.floor)
        from unnest(flows) l where l.lane is not null group by l.lane, l.kind, l.group_key
        on conflict on constraint _flow_pkey do update
        set pool = excluded.pool, priority = greatest(f.priority, excluded.priority), job_id = least(f.job_id, excluded.job_id),
            floor = least(f.floor, excluded.floor)
        where f.priority < excluded.priority or f.job_id > excluded.job_id or f.pool <> excluded.pool;
    end if;
    return has_order is true;
end $$;


--
-- Name: _open_edges(bigint, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._open_edges(job_id bigint, step text, most integer) RETURNS TABLE(target_id bigint)
    LANGUAGE sql STABLE
    AS $_$
    select e.target_id from "evenkeel"._edge e where e.job_id = $1 and e.step = $2 and e.state = 'open' order by e.place desc limit most
$_$;


--
-- Name: _open_lines(integer, integer, text[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._open_lines(queue_id integer, resource_id integer, keys text[], more integer DEFAULT 1) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    front record;
    free bigint;
    is_closed boolean;
    granted tid[] := '{}';
    woken tid[] := '{}';
    blocked "evenkeel"._waiter[];
    due_ats timestamptz[];
    unfinished text[];
begin
    update "evenkeel"._waiter w set granted_until = now + "evenkeel"._grant_length(w.grants)
    where w.resource_id = resource_id and w.grants >= 3 and case when w.granted_until <= now and w.key = any(keys) then "evenkeel"._keeps_grant(w, now) end;
    for front in
        with fronts as materialized (
            select k.key, k.room, k.room - k.granted as free, k.most_cost, k.held_until, k.rate, k.spent, k.throttled_until, l.*
            from "evenkeel"._queue q, "evenkeel"._read_key_rooms(array_fill(substr(q.name, 2), array[cardinality(keys)]), keys, now) k, lateral (
                select l.place, l.waiter, row_number() over () as rank, count(*) over () as flows from "evenkeel"._read_line(resource_id, k.key, now) l
                limit least(greatest(k.room - k.granted, 0)::bigint + more, 64)
            ) l
            -- A key that only running jobs fill is looked at again when one ends.
            where q.id = resource_id and k.has_line and (k.room > 0 or k.held_until is not null or (k.rate).claims is not null)
        )
        select f.*, (f.waiter).cost, f.rank = least(greatest(f.free, 0)::bigint + more, 64) and f.rank < f.flows as is_cut,
            f.free > 0 and ((f.waiter).cost > f.most_cost or f.place = any(held.places)) as is_held
        from (select "evenkeel"._held_otherwise(array_agg(f.place), now) from fronts f where f.free > 0 offset 0) held(places), fronts f
    loop
        if front.rank = 1 then
            free := front.free;
            is_closed := false;
        end if;
        continue when is_closed;
        -- A flow that something else holds back is woken without a grant, so that it goes to wait for that.
        if front.is_held and free > 0 then
            woken := woken || front.place;
        elsif front.cost <= free then
            granted := granted || front.place;
            free := free - front.cost;
        else
            is_closed := true;
            blocked := blocked || front.waiter;
            due_ats := due_ats || least(
                greatest(front.held_until, "evenkeel"._refilled_for(front.cost + front.room - free, front.rate, front.spent, front.throttled_until, now)),
                -- Nothing tells when a flow that keeps room from others is paused or cancelled.
                case when free > 0 and front.flows > front.rank then date_trunc('second', now) + interval '1 second' end);
        end if;
        if front.is_cut and not is_closed and more = 1 then
            unfinished := unfinished || front.key;
        elsif front.is_cut and not is_closed then
            blocked := blocked || front.waiter;
            due_ats := due_ats || now;
        end if;
    end loop;

    if woken <> '{}' or granted <> '{}' then
        with told as (
            update "evenkeel"._waiter w set grants = w.grants + (w.ctid = any(granted))::int,
                granted_until = now + case when w.ctid = any(granted) then "evenkeel"._grant_length(w.grants) else interval '0' end
            where w.ctid = any(woken || granted) returning w.ctid
        )
        select array_agg(told.ctid) into woken from told;
        perform "evenkeel"._wake_flows(woken);
    end if;
    if blocked is not null then
        perform "evenkeel"._ask_for_recheck(b.queue_id, resource_id, array_agg(b.key), b.due_at, b.queue_id is distinct from queue_id)
        from (
            select b.queue_id, b.key, least(due_ats[b.ordinality], (
                select min(w.granted_until) from "evenkeel"._waiter w where w.resource_id = resource_id and w.key = b.key and w.granted_until > now)) as due_at
            from unnest(blocked) with ordinality b
        ) b where b.due_at < 'infinity' group by b.queue_id, b.due_at;
    end if;
    return case when unfinished is not null then "evenkeel"._open_lines(queue_id, resource_id, unfinished, 64) end is true or woken <> '{}';
end $$;


--
-- Name: _own_limits(integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._own_limits(queue_id integer, group_key text) RETURNS SETOF evenkeel._limit
    LANGUAGE sql STABLE
    AS $_$
    select * from "evenkeel"._limit l where l.queue_id = $1 and l.scope = 'group' and l.name = $2 limit 1
$_$;


--
-- Name: _owner_in_words(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._owner_in_words(queue text) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case when starts_with(queue, chr(1)) then 'resource ' || to_json(substr(queue, 2)) else 'queue ' || to_json(queue) end
$$;


--
-- Name: _page_of_resource_keys(text, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._page_of_resource_keys(resource text, prefix text, after text, most integer) RETURNS text[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    resource_id int := ("evenkeel"._queue_row("evenkeel"._resource_row_name(resource))).id;
    -- No key lies between a key and that key followed by chr(1).
    first text := greatest(prefix collate "C", coalesce(after, '') || chr(1));
begin
    return array(
        select k.key
        from (
            (select distinct h.key from "evenkeel"._holding h where h.key >= first and h.resource_id = resource_id order by 1 limit most)
            union select * from "evenkeel"._keys_with_settings(nullif(resource_id, 0), first, most)
            union (
                with recursive hop(key, next_key) as (
                    select null::text collate "C", first collate "C"
                    union all
                    select following.key, following.key || chr(1) from hop, lateral (
                        select w.key from "evenkeel"._waiter w where w.resource_id = resource_id and w.key >= hop.next_key order by w.key limit 1
                    ) following
                )
                select hop.key from hop offset 1 limit most
            )
        ) k(key)
        where starts_with(k.key, prefix) order by k.key limit most);
end $$;


--
-- Name: _pass_on_limits(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._pass_on_limits(queue text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if pg_try_advisory_xact_lock("evenkeel".lock_class(), "evenkeel"._queue_id(queue)) then
        perform "evenkeel"._copy_declared_limits(queue);
    else
        insert into "evenkeel"._note (queue, news) values (_pass_on_limits.queue, 'changed_declaration');
    end if;
    perform "evenkeel"._announce(queue);
end $$;


--
-- Name: _past_lane(bytea, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._past_lane(stream bytea, group_key text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select "evenkeel"._lane(stream, group_key) || decode('00ffffffffffffffffffffffffffffffffff', 'hex')
$$;


--
-- Name: _past_stream(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._past_stream(stream bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select stream || decode('ff', 'hex')
$$;


--
-- Name: _payload_bytes(json, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._payload_bytes(payload json, options jsonb) RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    select coalesce("evenkeel"._json_bytes(payload), (options -> 'payload_bytes')::int)
$$;


--
-- Name: _payload_of(bigint, timestamp with time zone, json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._payload_of(job_id bigint, created_at timestamp with time zone, payload json) RETURNS json
    LANGUAGE sql STABLE
    AS $$
    select coalesce(payload, "evenkeel"._read_large_payload(job_id, created_at))
$$;


--
-- Name: _pick_across_flows(evenkeel._claimer, evenkeel._turn[], integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._pick_across_flows(claimer evenkeel._claimer, turns evenkeel._turn[], quotas integer[], OUT picks tid[], OUT has_conditions boolean, OUT has_uses boolean, OUT flows tid[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    more_flows int;
    is_sure boolean;
begin
    foreach more_flows in array '{0,64}'::int[] loop
        with read as materialized (
            select g.key, g.quota, g.is_lone, f.*, case when more_flows > 0 or g.quota <= 3 then g.quota else least(g.quota, 3 + 3 * g.quota / f.flows) end as depth
            from unnest(turns, quotas) g(place, key, lane, priority, floor, is_lone, lead, mean, is_quiet, quota), lateral (
                select f.*, count(*) over () as flows from (
                    select null::tid as place, g.lane, g.priority, null::bigint as job_id, g.floor where g.lane <> all(claimer.skipped) and g.lane is not null
                    union all
                    select f.place, f.lane, f.priority, f.job_id, f.floor from "evenkeel"._flows_of(claimer.book, claimer.pool, g.key) f
                    where g.lane is null and (not claimer.is_partial or f.kind = any(claimer.kinds)) and f.lane <> all(claimer.skipped)
                    limit g.quota + more_flows
                ) f
            ) f
            where g.quota > 0
        ), jobs as (
            select j.*, j.id = f.job_id and j.priority = f.priority as is_head, j.rank = f.depth and f.depth < f.quota as is_cut,
                row_number() over (partition by f.key order by j.priority desc, j.id) <= f.quota as is_picked
            from read f, lateral (
                select j.*, row_number() over () as rank from (
                    select j.ctid, j.priority, j.id, "evenkeel"._has_conditions(j.options, j.rescues, j.payload) as has_conditions, j.options ? 'uses' as has_uses
                    from "evenkeel"._ready j where j.lane = f.lane and j.priority <= f.priority and j.id >= f.floor and (not f.is_lone or j.id = f.floor)
                    order by j.priority desc, j.id limit f.depth for update skip locked
                ) j
            ) j
        )
        select array_agg(j.ctid) filter (where j.is_picked), bool_or(j.has_conditions), bool_or(j.has_uses),
            (select array_agg(f.place) from read f where f.place is not null),
            count(*) filter (where j.is_head) = (select count(f.place) from read f) and bool_or(j.is_picked and j.is_cut) is not true
        into picks, has_conditions, has_uses, flows, is_sure from jobs j;
        exit when is_sure;
    end loop;
end $$;


--
-- Name: _pin_plans(regproc); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._pin_plans(IN entry regproc)
    LANGUAGE plpgsql
    AS $$
begin
    execute format(
        'alter function %s set plan_cache_mode = force_generic_plan set jit = off set lock_timeout = ''10s''
            set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
            set enable_hashjoin = off set enable_mergejoin = off set enable_memoize = off',
        entry);
end $$;


--
-- Name: _poll_queues(bigint, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._poll_queues(worker_id bigint, queues text[], OUT ready_queue_ids integer[], OUT mixed_queue_ids integer[], OUT cancelled_ids bigint[], OUT cancelled_claims bigint[], OUT next_due_seconds double precision) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    worker "evenkeel"._worker := (select w from "evenkeel"._worker w where w.id = worker_id);
begin
    ready_queue_ids := array(
        select served.id
        from (select s.id, array_agg(s.kind) as kinds from unnest(worker.kinds, worker.stream_queue_ids) s(kind, id) group by s.id) served,
            lateral (select q from "evenkeel"._queue q where q.id = served.id offset 0) stored
        where (select true from "evenkeel"._unread_mail(stored.q) limit 1) or (stored.q).closed_pools is not null
            or (select true from "evenkeel"._note n where n.queue = (stored.q).name limit 1)
            or "evenkeel"._has_turns((stored.q).book, "evenkeel"._pool_of(stored.q, served.kinds[1]), served.kinds)
            -- A claim learns when a sleeper is due.
            or "evenkeel"._next_wake(served.id, (stored.q).book) is not null);

    -- Queues where another worker serves a kind that this one does not, and so may want a slot that it frees.
    mixed_queue_ids := array(
        select distinct s.queue_id
        from (
            select s.* from "evenkeel"._worker other, unnest(other.streams, other.stream_queue_ids) s(stream, queue_id) where other.streams <> worker.streams
            except select * from unnest(worker.streams, worker.stream_queue_ids)
        ) s where s.queue_id = any(worker.queue_ids));

    select coalesce(array_agg(r.id), '{}'), coalesce(array_agg(r.claim), '{}') into cancelled_ids, cancelled_claims
    from "evenkeel"._running r where r.cancelling and r.worker_id = worker_id;

    next_due_seconds := date_part('epoch', least(
        (select min(first.run_at) from unnest(queues) q(name), lateral (
            select s.run_at from "evenkeel"._scheduled s where s.queue = q.name order by s.run_at limit 1
        ) first),
        (select min(w.expires_at) from "evenkeel"._worker w where w.id <> worker_id)
    ) - clock_timestamp());
end $$;


--
-- Name: _pool_of(evenkeel._queue, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._pool_of(q evenkeel._queue, kind text) RETURNS integer
    LANGUAGE plpgsql STABLE
    AS $_$
begin
    return coalesce((select p.pool from "evenkeel"._pooled_kind p where p.queue_id = q.id and p.kind = $2), q.spare_pool);
end $_$;


--
-- Name: _prerequisites_fault(bigint[], bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._prerequisites_fault(after bigint[], after_finished bigint[]) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case
        when greatest(array_ndims(after), array_ndims(after_finished)) > 1 then 'the prerequisites are not a flat array of ids'
        when cardinality(after || after_finished) > 10000 then 'the job has more prerequisites than the limit of 10000'
        when array_position(after || after_finished, null) is not null then 'the id of a prerequisite is null'
    end
$$;


--
-- Name: _promote_due_jobs(text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._promote_due_jobs(queues text[]) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $_$
declare
    now timestamptz := clock_timestamp();
    queue_name text;
    places tid[];
    jobs refcursor;
    job_ids bigint[];
begin
    for queue_name in
        select q.name from unnest(queues) q(name)
        where (select s.run_at from "evenkeel"._scheduled s where s.queue = q.name order by s.run_at limit 1) <= now
    loop
        places := "evenkeel"._due_in_turn(
            'select ctid as place, group_key, run_at as due_at, pg_column_size(payload) as size
            from "evenkeel"._scheduled where queue = $1',
            queue_name, now, 1000);
        -- Only a payload that is in its job's row moves.
        open jobs no scroll for
            select j.id, "evenkeel"._json_bytes(j.payload)
            from unnest(places) due(place), lateral (select * from "evenkeel"._scheduled s where s.ctid = due.place offset 0) j;
        job_ids := job_ids || ("evenkeel"._fill_batch(jobs)).ids;
    end loop;
    return case when job_ids is null then 0 else "evenkeel"._make_ready(job_ids) end;
end $_$;


--
-- Name: _purge_bucket(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_bucket(job_id bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select (job_id & 63)::int
$$;


--
-- Name: _purge_errors(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_errors(batch integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    hashes bytea[];
begin
    with checked as (
        update "evenkeel"._error e set check_at = now + interval '1 day'
        where e.ctid = any(array(
            select due.ctid from "evenkeel"._error due where due.check_at < now
            order by due.check_at limit batch for no key update skip locked))
        returning e.hash
    )
    select coalesce(array_agg(checked.hash), '{}') into hashes from checked;
    perform "evenkeel"._delete_unused_errors(hashes) where hashes <> '{}';
    return cardinality(hashes);
end $$;


--
-- Name: _purge_jobs(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_jobs(batch integer, OUT purged integer, OUT has_more boolean) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    jobs refcursor;
    taken record;
    spared record;
    has_steps boolean := (select true from "evenkeel"._step s order by s.job_id desc limit 1);
begin
    purged := 0;
    has_more := false;
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -1) then
        return;
    end if;
    open jobs no scroll for
        select expired.id, "evenkeel"._payload_bytes(expired.payload, expired.options) + coalesce("evenkeel"._json_bytes(expired.output), 0)
            + case when has_steps then (select * from "evenkeel"._workflow_bytes(expired.id)) else 0 end
        from "evenkeel"._finished_queues() queues, "evenkeel"._retention(queues.name) retention,
        lateral (
            select f.id, f.payload, f.options, f.output from "evenkeel"._finished f
            where f.queue = queues.name and f.state = retention.state and f.finished_at > '-infinity' and f.finished_at < now - retention.keep
                and case when f.state = 'dead' and f.options ? 'sequence_key'
                    then not exists (select from "evenkeel"._holds_sequence(f.queue, f.group_key, f.options, f.id)) else true end
            order by f.finished_at limit batch for update skip locked
        ) expired
        limit batch;
    taken := "evenkeel"._fill_batch(jobs);
    spared := "evenkeel"._spare_awaited(taken.ids);
    purged := cardinality("evenkeel"._delete_finished_jobs(spared.job_ids));
    has_more := spared.moved > 0 or purged > 0 and (taken.is_full or cardinality(taken.ids) = batch);
end $$;


--
-- Name: _purge_keys(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_keys(batch integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    spent bytea[];
    needed bytea[];
begin
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -1) then
        return 0;
    end if;
    select array_agg(due.key) filter (where job.state is null), array_agg(due.key) filter (where job.state is not null)
    into spent, needed
    from (
        select * from "evenkeel"._unique u where u.check_at <= now order by u.check_at limit batch for update skip locked
    ) due
    left join lateral "evenkeel"._locate_job(due.job_id) job on due.held_until <> 'time';

    delete from "evenkeel"._unique u where u.key = any(spent);
    update "evenkeel"._unique u set check_at = now + interval '1 day' where u.key = any(needed);
    return coalesce(cardinality(spent || needed), 0);
end $$;


--
-- Name: _purge_rollups(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_rollups(batch integer) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    purged int;
begin
    delete from "evenkeel"._rollup r
    where r.ctid = any(array(
        select aged.ctid from "evenkeel"._rollup aged where aged.minute < statement_timestamp() - interval '168 hours'
        order by aged.minute limit batch for update skip locked));
    get diagnostics purged = row_count;
    return purged;
end $$;


--
-- Name: _purge_usage(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_usage(batch integer) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    purged int;
begin
    -- Two folds could deadlock, and one could bring back what an erasure has deleted.
    if not pg_try_advisory_xact_lock('"evenkeel"._usage'::regclass::oid::int, 0) then
        return false;
    end if;
    delete from "evenkeel"._usage u where u.ctid = any(array(
        select aged.ctid from "evenkeel"._usage aged where aged.day < "evenkeel"._first_usage_day() order by aged.day limit batch));
    get diagnostics purged = row_count;
    return "evenkeel"._fold_usage(batch * 10) >= batch * 10 or purged = batch;
end $$;


--
-- Name: _put_back(bigint[], bigint[], text[], text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._put_back(ids bigint[], claims bigint[], endings text[], keys text[]) RETURNS integer
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    claimed record;
    job "evenkeel"._scheduled;
    jobs int := 0;
begin
    for claimed in
        with taken as (
            delete from "evenkeel"._running r
            using unnest(ids, claims, endings, keys) e(id, claim, ending, keys)
            where e.ending = 'put_back' and r.id = any(array[e.id]) and r.claim = e.claim and not r.cancelling
            returning r.queue_id, r.started_at, e.keys::jsonb, (
                r.id, r.created_at, r.run_at, r.attempt - 1, r.rescues, r.priority, r.queue, r.kind, r.group_key, r.options, r.payload
            )::"evenkeel"._scheduled as was
        )
        select * from taken
    loop
        job := claimed.was;
        job.group_key := coalesce(claimed.keys ->> 'group_key', job.group_key);
        job.options := nullif(coalesce(job.options, '{}') || (claimed.keys -> 'options'), '{}');
        if claimed.keys -> 'options' ? 'sequence_key' then
            job.run_at := coalesce("evenkeel"._earlier_jobs_are_back_at(claimed.queue_id, job.group_key, job.id), job.run_at);
        end if;
        perform "evenkeel"._requeue_job(claimed.was, job, notify => true);

        if job.options ? 'unique_key' and (claimed.keys ->> 'group_key' is not null or claimed.keys -> 'options' ? 'unique_key') then
            perform "evenkeel"._move_key(claimed.was, job);
        end if;
        perform "evenkeel"._refund_claim(job.queue, array['', (claimed.was).group_key], 1, claimed.started_at);
        perform "evenkeel"._refund_claim("evenkeel"._resource_row_name(u.resource), array[u.key], u.cost, claimed.started_at)
        from jsonb_to_recordset((claimed.was).options -> 'uses') u(resource text, key text, cost int);
        jobs := jobs + 1;
    end loop;
    return jobs;
end $$;


--
-- Name: _put_schedule(jsonb, bigint[], timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._put_schedule(definition jsonb, declarers bigint[], start timestamp with time zone, first_tick timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    insert into "evenkeel"._schedule as s (
        group_key, name, declared, declared_by, cron, time_zone, every_ms, missed_ticks, overlap,
        queue, kind, priority, delay_seconds, options, payload, settled_until, due_at)
    select d.group_key, d.name, declarers is not null, declarers, d.cron, d.time_zone, d.every_ms, d.missed_ticks, d.overlap,
        d.queue, d.kind, coalesce(d.priority, 0), d.delay_seconds, d.options::jsonb, d.payload, start, coalesce(first_tick, start)
    from jsonb_to_record(definition) d(
        group_key text, name text, cron text, time_zone text, every_ms bigint, missed_ticks text, overlap text,
        queue text, kind text, priority smallint, delay_seconds float8, options text, payload text)
    on conflict (group_key, name, declared) do update set
        declared_by = excluded.declared_by, cron = excluded.cron, time_zone = excluded.time_zone, every_ms = excluded.every_ms,
        missed_ticks = excluded.missed_ticks, overlap = excluded.overlap, queue = excluded.queue, kind = excluded.kind,
        priority = excluded.priority, delay_seconds = excluded.delay_seconds, options = excluded.options,
        payload = excluded.payload, error = null,
        (settled_until, due_at) = (
            select
                -- The old timing may have ticked since `start` was read.
                case when is_changed then greatest(excluded.settled_until, s.settled_until) else s.settled_until end,
                case when is_changed then excluded.due_at
                    when s.error is not null or s.declared_by = '{}' then s.settled_until
                    else s.due_at end
            from (values (
                (s.cron, s.time_zone, s.every_ms) is distinct from (excluded.cron, excluded.time_zone, excluded.every_ms)
            )) timing(is_changed));
end $$;


--
-- Name: _queue_demand(text, bytea[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_demand(queue text, streams bytea[], OUT jobs bigint, OUT is_exact boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    most_jobs constant int := 10000;
    most_mail constant int := 2000;
    most_groups int := 1000;
    now timestamptz := clock_timestamp();
    q "evenkeel"._queue := "evenkeel"._queue_row(queue);
    outlook record := "evenkeel"._forecast_queue(q, now);
    mail tid[];
    has_all_mail boolean;
    group_keys text[];
    by_group jsonb;
    taken jsonb;
    with_uses record;
begin
    if outlook.room = 0 then
        select 0, true into jobs, is_exact;
        return;
    end if;

    -- Full groups need not be asleep. However many there are, they must not use up the look at the others.
    most_groups := most_groups + (select count(distinct r.group_key) from "evenkeel"._running r where r.queue_id = q.id);
    select coalesce(sum(m.entries), 0) <= most_mail, array_agg(m.place) filter (where m.earlier < most_mail) into has_all_mail, mail
    from (select m.*, sum(m.entries) over (rows unbounded preceding) - m.entries as earlier from (select * from "evenkeel"._unread_mail(q) limit most_mail + 1) m) m;
    group_keys := array(
        (select a.group_key from "evenkeel"._account a where a.book = q.book and a.vtime is null order by a.pool, a.group_key limit most_groups + 1)
        union (
            select a.group_key from "evenkeel"._account a where a.book = q.book and a.wake_at is null and a.vtime is not null and a.has_jobs
            order by a.wake_at, a.pool, a.vtime limit most_groups + 1)
        union (
            select a.group_key from "evenkeel"._account a where a.book = q.book and a.vtime is not null and a.has_jobs and a.wake_at <= now
            order by a.wake_at limit most_groups + 1)
        union select l.group_key from "evenkeel"._mail m, unnest(m.arrivals) l where m.ctid = any(mail)
        union select j.group_key from "evenkeel"._mail m, unnest(m.receipts) j where m.ctid = any(mail)
        -- Mail that is left unread must not hide a group.
        union select unnest(swept.group_keys) from (select * from "evenkeel"._list_ready_groups(streams, '', most_groups + 1) where not has_all_mail) swept
        union select jsonb_object_keys(outlook.due)
        union select jsonb_object_keys(outlook.lapsed)
        union select unnest(outlook.roused)
        limit most_groups + 1);

    by_group := "evenkeel"._streams_by_group(streams, cardinality(group_keys));
    select coalesce(sum(g.jobs), 0), jsonb_object_agg(g.group_key, g.jobs) into jobs, taken
    from (
        select startable.group_key, count(*) as jobs from (
            select g.group_key from "evenkeel"._forecast_group_rooms(q, group_keys, outlook.due, outlook.lapsed, now) g,
                "evenkeel"._could_start(queue, "evenkeel"._streams_of_group(streams, by_group, g.group_key), g.group_key, g.room, g.coming)
            limit least(outlook.room, most_jobs + 1)
        ) startable group by startable.group_key
    ) g;
    with_uses := "evenkeel"._could_start_with_uses(q, streams, by_group, group_keys, true, outlook, taken, least(outlook.room, most_jobs + 1) - jobs, now);
    jobs := jobs + with_uses.jobs;
    is_exact := jobs <= most_jobs
        and (jobs is not distinct from outlook.room or outlook.is_whole and with_uses.is_whole and cardinality(group_keys) <= most_groups);
    jobs := least(jobs, most_jobs);
end $$;


--
-- Name: _queue_id(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_id(queue text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    queue_id int;
begin
    loop
        select q.id into queue_id from "evenkeel"._queue q where q.name = queue;
        exit when found;
        insert into "evenkeel"._queue (name) values (queue) on conflict do nothing returning id into queue_id;
        if found then
            perform "evenkeel"._inherit_stops(queue_id);
        end if;
    end loop;
    return queue_id;
end $$;


--
-- Name: _queue_info(text, record); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_info(queue text, in_use record) RETURNS TABLE(scheduled bigint, ready bigint, running bigint, succeeded bigint, dead bigint, cancelled bigint, oldest_wait_seconds double precision, demand bigint, groups_at_limit bigint, lower_bounds text[], is_paused boolean, throttled_until timestamp with time zone, workers bigint, unserved_kinds text[], concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb, group_concurrency integer, group_concurrency_source text, declared_group_concurrency integer, group_rate jsonb, group_rate_source text, declared_group_rate jsonb, last_died_at timestamp with time zone, suspended bigint, held_back jsonb, max_waiting integer, max_waiting_source text, declared_max_waiting integer)
    LANGUAGE plpgsql STABLE ROWS 1
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    cap constant int := 10000;
    now timestamptz := clock_timestamp();
    q "evenkeel"._queue := "evenkeel"._queue_row(queue);
    wanted record;
    at_limit record;
    oldest timestamptz;
    causes record;
begin
    select count(*), min(j.run_at) into ready, oldest
    from (
        select j.run_at from unnest(in_use.every) s(stream), lateral (
            select j.run_at from "evenkeel"._ready j
            where j.lane between s.stream and "evenkeel"._past_stream(s.stream) order by j.lane limit cap + 1
        ) j
        limit cap + 1
    ) j;
    if ready > cap then
        oldest := least(oldest, (select min(j.run_at) from "evenkeel"._oldest_ready_jobs(queue, 1000) j));
    end if;
    oldest_wait_seconds := greatest(date_part('epoch', now - oldest), 0);

    scheduled := (select count(*) from (
        select from "evenkeel"._scheduled j where j.queue = q.name and j.run_at < "evenkeel"._never() order by j.run_at limit cap + 1) j);
    running := (select count(*) from "evenkeel"._running j where j.queue_id = q.id);
    suspended := "evenkeel"._count_suspended(queue, cap + 1);
    causes := "evenkeel"._count_held_back(q, in_use.every, in_use.unserved_kinds, ready <= cap, now);
    if scheduled + ready + running > 0 then
        wanted := "evenkeel"._queue_demand(queue, in_use.open);
        at_limit := "evenkeel"._groups_at_limit(q, in_use.every, now);
    else
        select 0::bigint as jobs, true as is_exact into wanted;
        select '{}'::text[] as keys, true as is_exact into at_limit;
    end if;
    select f.jobs[1], f.jobs[2], f.jobs[3] into succeeded, dead, cancelled
    from (
        select array_agg((
            select count(*) from (
                select from "evenkeel"._finished j where j.queue = q.name and j.state = s.state order by j.finished_at limit cap + 1
            ) j)) as jobs
        from unnest('{succeeded,dead,cancelled}'::"evenkeel"._final_state[]) s(state)
    ) f;

    return query
    select least(scheduled, cap), least(ready, cap), running, least(succeeded, cap), least(dead, cap), least(cancelled, cap),
        oldest_wait_seconds, wanted.jobs, cardinality(at_limit.keys)::bigint,
        array_remove(array[
            case when scheduled > cap then 'scheduled' end, case when ready > cap then 'ready' end,
            case when succeeded > cap then 'succeeded' end, case when dead > cap then 'dead' end,
            case when cancelled > cap then 'cancelled' end, case when ready > cap then 'oldest_wait_seconds' end,
            case when suspended > cap then 'suspended' end, case when not causes.is_exact then 'held_back' end,
            case when not wanted.is_exact then 'demand' end, case when not at_limit.is_exact then 'groups_at_limit' end
        ], null),
        q.paused, ("evenkeel"._admit_queue(q, now)).throttled_until,
        in_use.workers, in_use.unserved_kinds,
        whole.concurrency, whole.concurrency_source, whole.declared_concurrency, whole.rate, whole.rate_source, whole.declared_rate,
        each.concurrency, each.concurrency_source, each.declared_concurrency, each.rate, each.rate_source, each.declared_rate,
        "evenkeel"._last_died_at(queue), least(suspended, cap), causes.jobs, quota.*
    from "evenkeel"._limits_of(q.id, true, null, null) whole, "evenkeel"._limits_of(q.id, false, null, null) each, "evenkeel"._quota_of(q.id, null, null) quota;
end $$;


--
-- Name: _queue_row(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_row(queue text) RETURNS evenkeel._queue
    LANGUAGE sql STABLE
    AS $$
    select coalesce(
        (select q from "evenkeel"._queue q where q.name = queue),
        jsonb_populate_record(null::"evenkeel"._queue, jsonb_build_object('name', queue, 'is_resource', starts_with(queue, chr(1))) || '{
            "id": 0, "book": 0, "first_era": 0, "paused": false, "has_groups": false, "tiers": [""], "tier_concurrencies": [2147483647], "tier_weights": [1]
        }'))
$$;


--
-- Name: _queues_in_use(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queues_in_use() RETURNS TABLE(name text, every bytea[], open bytea[], workers bigint, unserved_kinds text[])
    LANGUAGE sql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
    with live as materialized (
        select w.queue_ids, w.streams from "evenkeel"._worker w where "evenkeel"._holds_lease(w, clock_timestamp())
    ), lookup as materialized (
        select (select jsonb_object_agg(s.stream::text, true) from (select distinct unnest(w.streams) from live w) s(stream)) as is_served,
            (select jsonb_object_agg(q.id, q.workers) from (select q.id, count(*) as workers from live w, unnest(w.queue_ids) q(id) group by q.id) q) as workers
    )
    select part.name, array_agg(part.stream) filter (where part.stream is not null),
        array_agg(part.stream) filter (where part.stream = "evenkeel"._stream(part.name, part.kind)), coalesce(max(part.workers), 0),
        coalesce(array_agg(distinct part.kind) filter (
            where part.kind is not null and (select l.is_served from lookup l) -> "evenkeel"._stream(part.name, part.kind)::text is null), '{}')
    from (
        select s.queue collate "C", s.stream, s.kind, null::bigint from "evenkeel"._ready_streams() s
        union all select q.name, null, null, ((select l.workers from lookup l) -> q.id::text)::bigint from "evenkeel"._queue q
        where not q.is_resource and (not q.is_removed or (select l.workers from lookup l) ? q.id::text
            or exists (select from "evenkeel"._limit l where l.queue_id = q.id) or exists (select from "evenkeel"._running r where r.queue_id = q.id))
        union all select q.name, null, null, null from "evenkeel"._scheduled_queues() q
        union all select q.name, null, null, null from "evenkeel"._finished_queues() q
    ) part(name, stream, kind, workers)
    group by part.name
$$;


--
-- Name: _quota_of(integer, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._quota_of(queue_id integer, tier text, group_key text) RETURNS TABLE(max_waiting integer, max_waiting_source text, declared_max_waiting integer)
    LANGUAGE sql STABLE
    AS $_$
    select nullif((array_agg(l.max_waiting))[1], 2147483647), coalesce((array_agg("evenkeel"._limit_source(l.scope, l.declared)))[1], 'default'),
        nullif((array_agg(l.max_waiting) filter (where l.declared))[1], 2147483647)
    from "evenkeel"._limits_by_rank($1, false, $2, $3) l where l.max_waiting is not null
$_$;


--
-- Name: _raise_claim_tokens(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._raise_claim_tokens() RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
    if pg_try_advisory_xact_lock("evenkeel".lock_class(), -4) then
        perform setval('"evenkeel"._claim_token', now.micros + 100000) from "evenkeel"._epoch_micros(clock_timestamp()) now(micros)
        where now.micros > pg_sequence_last_value('"evenkeel"._claim_token');
    end if;
end $$;


--
-- Name: _raise_fault(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._raise_fault(action text, fault text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if fault is not null then
        raise invalid_parameter_value using message = format('cannot %s: %s', action, fault);
    end if;
end $$;


--
-- Name: _raise_stale_claim(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._raise_stale_claim(job_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    -- claimed.rs knows this message.
    raise object_not_in_prerequisite_state using
        message = format('the claim on job %s is stale', job_id),
        hint = 'The job is finished or was rescued. Roll the transaction back.';
end $$;


--
-- Name: _raised_floor(bytea, smallint, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._raised_floor(lane bytea, priority smallint, floor bigint) RETURNS TABLE(floor bigint)
    LANGUAGE sql STABLE
    AS $_$
    with recursive heads as (
        select * from "evenkeel"._head_of($1, $2, $3)
        union all
        select lower.* from heads, lateral (
            select j.priority, j.id from "evenkeel"._ready j where j.lane = $1 and j.priority < heads.priority and j.id >= $3
            order by j.priority desc, j.id limit 1
        ) lower
    )
    select coalesce(case when count(*) < 16 then min(first.id) end, $3) from (select * from heads limit 16) first
$_$;


--
-- Name: _read_claimed_jobs(bigint, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_claimed_jobs(claim bigint, ids bigint[]) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
#variable_conflict use_variable
begin
    return (
        select '[[' || string_agg(concat_ws(',',
            r.id, to_json(r.kind), to_json(r.group_key), r.priority, r.attempt, r.attempts_allowed, coalesce(r.options::text, 'null'),
            date_part('epoch', r.started_at - r.run_at), "evenkeel"._epoch_micros(r.created_at),
            coalesce("evenkeel"._payload_of(r.id, r.created_at, r.payload), 'null'), nullif(r.batch, r.id)), '], [') || ']]'
        from "evenkeel"._running r where r.id = any(ids) and r.claim = claim);
end $$;


--
-- Name: _read_final_states(bigint[], bigint[], text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_final_states(ids bigint[], claims bigint[], endings text[]) RETURNS json
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    return (
        select json_object_agg(c.claim, c.states) from (
            select e.claim, json_object_agg(e.id, coalesce(j.state, 'cancelled')) as states
            from unnest(ids, claims, endings) e(id, claim, ending) left join lateral (
                select j.state from "evenkeel"._job_row(e.id) j where e.ending <> 'succeeded' limit 1
            ) j on true
            where e.ending <> 'succeeded' and (j.state is null or j.state = 'cancelled' or (j.state = 'dead' and e.claim = (
                select f.claim from "evenkeel"._failure f where f.job_id = e.id order by f.claim desc limit 1)))
            group by e.claim
        ) c);
end $$;


--
-- Name: _read_gauge_figures(text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_gauge_figures(queues text[]) RETURNS json[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    -- Queues share locks, since the server has room for only so many.
    locks constant int := 64;
    counted json[] := array(
        select (
            select c.figures from "evenkeel"._census c
            where c.queue = q.name and c.taken_at between clock_timestamp() - interval '5 seconds' and clock_timestamp())
        from unnest(queues) q(name));
    -- The place of each that this call must count.
    due jsonb := (
        select jsonb_object_agg(q.name, q.place) from unnest(queues, counted) with ordinality q(name, figures, place)
        where case when q.figures is null then
            pg_try_advisory_xact_lock('"evenkeel"._census'::regclass::oid::int, ("evenkeel"._queue_row(q.name)).id % locks) end);
    fresh record;
begin
    for fresh in
        select q.name, to_json(q) as figures from "evenkeel".queues q
        where due ? q.name and exists (select from jsonb_object_keys(due) d(name) where not starts_with(d.name, chr(1)))
        union all
        select d.name, to_json(r) from jsonb_object_keys(due) d(name),
            lateral (select substr(d.name, 2) as name, * from "evenkeel"._resource_info(substr(d.name, 2))) r
        where starts_with(d.name, chr(1))
    loop
        counted[(due -> fresh.name)::int] := fresh.figures;
        insert into "evenkeel"._census values (fresh.name, clock_timestamp(), fresh.figures)
        on conflict on constraint _census_pkey do update set taken_at = excluded.taken_at, figures = excluded.figures;
    end loop;
    return counted;
end $$;


--
-- Name: _read_group_room(evenkeel._queue, text, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_group_room(q evenkeel._queue, group_key text, now timestamp with time zone) RETURNS TABLE(concurrency integer, rate evenkeel._rate, weight integer, paused boolean, running integer, spent double precision, snoozed_until timestamp with time zone, throttled_until timestamp with time zone, held_until timestamp with time zone, room integer)
    LANGUAGE sql STABLE
    AS $$
    select s.concurrency, s.rate, s.weight, s.paused, s.running, s.spent, s.snoozed_until, s.throttled_until, s.held_until, s.room
    from "evenkeel"._read_group_rooms(q, array[group_key], now) s
$$;


--
-- Name: _read_group_rooms(evenkeel._queue, text[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_group_rooms(q evenkeel._queue, group_keys text[], now timestamp with time zone) RETURNS TABLE(place bigint, group_key text, concurrency integer, rate evenkeel._rate, weight integer, paused boolean, running integer, spent double precision, snoozed_until timestamp with time zone, throttled_until timestamp with time zone, held_until timestamp with time zone, room integer)
    LANGUAGE sql STABLE
    AS $$
    select generate_series(1::bigint, cardinality(group_keys)), unnest(group_keys), unnest(a.concurrencies), unnest(a.rates),
        unnest(coalesce(a.weights, array_fill(1, array[cardinality(group_keys)]))),
        unnest(array_replace(coalesce(a.paused, array_fill(false, array[cardinality(group_keys)])), null, false)),
        unnest(coalesce(a.running, array_fill(0, array[cardinality(group_keys)]))), unnest(a.spent),
        unnest(a.snoozed_untils), unnest(a.throttled_untils), unnest(a.held_untils), unnest(a.rooms)
    from "evenkeel"._admit(q, group_keys, now) a
$$;


--
-- Name: _read_key_rooms(text[], text[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_key_rooms(resources text[], keys text[], now timestamp with time zone) RETURNS TABLE(resource text, key text, resource_id integer, is_defined boolean, paused boolean, snoozed_until timestamp with time zone, held_until timestamp with time zone, concurrency integer, running integer, rate evenkeel._rate, spent double precision, room integer, granted integer, has_line boolean, most_cost integer, throttled_until timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    select named.resource, s.group_key, (named.q).id, named.is_defined, (named.q).paused or s.paused, s.snoozed_until, s.held_until,
        s.concurrency, s.running, s.rate, s.spent, s.room, (
            select least(coalesce(sum(w.cost), 0), 2147483647)::int from "evenkeel"._waiter w
            where w.resource_id = (named.q).id and w.key = s.group_key and w.granted_until > now
        ), (
            select true from "evenkeel"._waiter w
            where w.resource_id = (named.q).id and w.key = s.group_key and w.granted_until is null and w.vtime < 'infinity' order by w.vtime limit 1
        ) is true, greatest(least(nullif(s.concurrency, 0), floor((s.rate).burst + 1e-9), 2147483647), 1)::int, s.throttled_until
    from (
        select u.resource, u.keys, q, "evenkeel"._is_defined(q.id) as is_defined
        from (select u.resource, array_agg(distinct u.key) as keys from unnest(resources, keys) u(resource, key) group by u.resource) u,
            "evenkeel"._queue_row("evenkeel"._resource_row_name(u.resource)) q
        offset 0
    ) named, "evenkeel"._read_group_rooms(named.q, named.keys, now) s
$$;


--
-- Name: _read_large_payload(bigint, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_large_payload(job_id bigint, created_at timestamp with time zone) RETURNS json
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
#variable_conflict use_variable
begin
    return (select p.payload from "evenkeel"._payload p where p.job_id = job_id and p.created_at = created_at);
end $$;


--
-- Name: _read_line(integer, text, timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_line(resource_id integer, key text, now timestamp with time zone, lately timestamp with time zone DEFAULT 'infinity'::timestamp with time zone) RETURNS TABLE(place tid, waiter evenkeel._waiter, used double precision)
    LANGUAGE sql STABLE
    AS $_$
    with held as materialized (
        select jsonb_object_agg(h.lane, h.seconds) as seconds from (
            select h.lane::text, sum(greatest(date_part('epoch', now - h.since), 0)) as seconds
            from "evenkeel"._holding h where h.key = $2 and h.resource_id = $1 group by h.lane
        ) h
    )
    select w.ctid, w.w, w.vtime + coalesce((held.seconds -> w.lane::text)::float8 / (w.w).weight, 0) as used
    from held, (
        select w.ctid, w, w.lane, w.vtime, w.since from "evenkeel"._waiter w
        where w.resource_id = $1 and w.key = $2 and w.vtime < 'infinity' and (w.granted_until < lately) is not true order by w.vtime, w.since limit 65
    ) w
    order by held.seconds ? w.lane::text, used, w.since
$_$;


--
-- Name: _read_mail(evenkeel._claimer, evenkeel._queue); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_mail(INOUT claimer evenkeel._claimer, q evenkeel._queue, OUT is_behind boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    letter record;
    places tid[];
    entries int := 0;
    arrivals "evenkeel"._arrival[];
    receipts "evenkeel"._receipt[];
begin
    for letter in select * from "evenkeel"._unread_mail(q) loop
        places := places || letter.place;
        entries := entries + letter.entries;
        exit when entries >= 5000;
    end loop;
    with read as (delete from "evenkeel"._mail m where m.ctid = any(places) returning m.arrivals, m.receipts)
    select array(select unnest(m.arrivals) from read m), array(select unnest(m.receipts) from read m) into arrivals, receipts;

    if receipts <> '{}' then
        perform "evenkeel"._read_receipts(q, receipts);
        claimer.has_order := true;
    end if;
    if arrivals <> '{}' then
        claimer.has_order := "evenkeel"._open_accounts(q, arrivals, claimer.kinds[:100], claimer.pool) or claimer.has_order;
    end if;
    claimer.has_mail := false;
    is_behind := entries >= 5000;
end $$;


--
-- Name: _read_notes(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_notes(queue text, OUT is_stuck boolean, OUT has_more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    sequences bytea[];
    group_keys text[];
    has_new_limits boolean;
begin
    with first as (
        select n.ctid, sum(coalesce(cardinality(n.group_keys), 1)) over earlier as work_before
        from (select n.ctid, n.group_keys from "evenkeel"._note n where n.queue = queue order by n.news limit 1000) n
        window earlier as (rows between unbounded preceding and 1 preceding)
    ), read as (
        delete from "evenkeel"._note n
        where n.ctid = any(array(select first.ctid from first where coalesce(first.work_before, 0) < 1000))
        returning n.news, n.sequence, n.group_keys
    )
    select array(select distinct n.sequence from read n where n.sequence is not null), array(select unnest(n.group_keys) from read n),
        (select sum(coalesce(cardinality(n.group_keys), 1)) >= 1000 from read n), exists (select from read n where n.news = 'changed_declaration')
    into sequences, group_keys, has_more, has_new_limits;

    if has_new_limits then
        perform "evenkeel"._copy_declared_limits(queue);
    end if;
    is_stuck := case when sequences = '{}' then false else "evenkeel"._advance_sequences(queue, sequences) end;
    if group_keys <> '{}' then
        perform "evenkeel"._wake_groups(queue, group_keys);
    end if;
    has_more := has_more is true and not is_stuck;
end $$;


--
-- Name: _read_receipts(evenkeel._queue, evenkeel._receipt[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_receipts(q evenkeel._queue, receipts evenkeel._receipt[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    sleepers text[];
begin
    if q.concurrency is not null or (q.rate).claims is not null then
        update "evenkeel"._round r set seconds_used = r.seconds_used + (select sum(j.seconds - j.expected) from unnest(receipts) j where j.kinds_hash = r.kinds_hash)
        where r.book = q.book and r.has_siblings and r.kinds_hash + 0 = any(array(select j.kinds_hash from unnest(receipts) j));
    end if;
    with corrected as (
        insert into "evenkeel"._account as a (book, pool, group_key, has_jobs, since, vtime, mean, wake_at)
        select q.book, r.pool, j.group_key, false, 0, coalesce(a.vtime, max(r.vtime)) + sum(case
                when j.seconds <= j.expected then greatest(j.seconds, "evenkeel"._tick()) - j.expected
                when r.rivals_since is null then 0
                else greatest(least(j.seconds - j.expected, date_part('epoch', j.ended_at - greatest(r.rivals_since, a.charged_until))), 0)
            end) / "evenkeel"._tick() / coalesce(a.weight, 1),
            coalesce((a.mean + avg(j.seconds)) / 2, avg(j.seconds)), now
        from unnest(receipts) j cross join lateral (select * from "evenkeel"._round r where r.book = q.book and r.kinds_hash = j.kinds_hash limit 1) r
        left join lateral "evenkeel"._account_of(q.book, r.pool, j.group_key) a on true
        group by j.group_key, r.pool, a.vtime, a.weight, a.mean having a.vtime is not null or avg(j.seconds) > 2 * "evenkeel"._tick()
        on conflict on constraint _account_pkey do update set vtime = excluded.vtime, mean = excluded.mean
    )
    select array_agg(j.group_key) into sleepers from unnest(receipts) j where (
        select true from "evenkeel"._account a where a.book = q.book and a.vtime is not null and a.has_jobs and a.wake_at = 'infinity' order by a.pool limit 1);
    if sleepers is not null then
        update "evenkeel"._account a set wake_at = null
        where a.ctid = any(array(select full_up.place from "evenkeel"._accounts_of(q.book, sleepers) full_up where full_up.wake_at = 'infinity'));
    end if;
end $$;


--
-- Name: _read_results(bigint[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_results(job_ids bigint[], most integer) RETURNS TABLE(id bigint, state text, detail text, output_error text)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    endings refcursor;
    bytes bigint := 0;
begin
    open endings no scroll for
    select named.id, j.state, case j.state
        when 'succeeded' then j.output::text
        when 'dead' then (select f.error from "evenkeel"._failed_attempt f where f.job_id = named.id order by f.claim desc limit 1)
    end, j.options ->> 'output_error'
    from unnest(job_ids) named(id)
    left join lateral (
        select j.stage, j.state, j.output, j.options from "evenkeel"._job j
        where j.id between named.id and named.id order by j.id limit 1
    ) j on true
    where j.stage is null or j.stage = 'finished'
    limit most;

    while bytes < "evenkeel"._batch_bytes() loop
        fetch endings into id, state, detail, output_error;
        exit when not found;
        bytes := bytes + coalesce(octet_length(detail), 0);
        return next;
    end loop;
    close endings;
end $$;


--
-- Name: _read_steps(bigint, bigint, text, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_steps(job_id bigint, claim bigint, name text, most_bytes bigint) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    answer text;
begin
    if not exists (select from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim) then
        perform "evenkeel"._raise_stale_claim(job_id);
    end if;
    with steps as materialized (
        select s.ctid as place, s.name, s.kind, s.edges, s.ended_at, s.kind = 'step' or "evenkeel"._is_over(s, now) as is_over,
            case when s.kind = 'signal' then (select g.value from "evenkeel"._signal g where g.job_id = job_id and g.name = s.name) else s.value end as value
        from "evenkeel"._step s where s.job_id = job_id and s.name >= coalesce(name, ' ') and (name is null or s.name = name)
    ), sized as materialized (
        select s.*, coalesce(octet_length(s.value::text), case when s.kind = 'children' and s.is_over then (
            select sum("evenkeel"._json_bytes(e.output)) from "evenkeel"._edge e where e.job_id = job_id and e.step = s.name) end, 0) as bytes
        from steps s
    ), ended as (
        update "evenkeel"._step s set ended_at = clock_timestamp()
        where s.ctid = any(array(select over.place from steps over where over.is_over and over.ended_at is null))
    )
    select array_to_json(array(
        select json_build_array(s.name, s.kind, s.is_over, coalesce(s.edges, 0), s.bytes, case when s.kind = 'children' and s.is_over then (
            select coalesce(json_agg(json_build_array(e.target_id, e.state, e.output, e.error) order by e.place), '[]')
            from "evenkeel"._edge e where e.job_id = job_id and e.step = s.name) else s.value end::text)
        from sized s))
    into answer where (select coalesce(sum(s.bytes), 0) from sized s) <= most_bytes;
    return answer;
end $$;


--
-- Name: _read_use_rooms(jsonb, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._read_use_rooms(uses jsonb, now timestamp with time zone) RETURNS TABLE(cost integer, resource text, key text, resource_id integer, is_defined boolean, paused boolean, snoozed_until timestamp with time zone, held_until timestamp with time zone, concurrency integer, running integer, rate evenkeel._rate, spent double precision, room integer, granted integer, has_line boolean, most_cost integer, throttled_until timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    select (u.costs -> (k.resource || chr(1) || k.key))::int, k.* from (
        select array_agg(u.resource) as resources, array_agg(u.key) as keys, jsonb_object_agg(u.resource || chr(1) || u.key, u.cost) as costs
        from jsonb_to_recordset(uses) u(resource text, key text, cost int)
    ) u, "evenkeel"._read_key_rooms(u.resources, u.keys, now) k
$$;


--
-- Name: _ready_lane(text, text, text, boolean, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ready_lane(queue text, kind text, group_key text, behind boolean, options jsonb) RETURNS bytea
    LANGUAGE sql STABLE
    AS $_$
    select case
        when behind then "evenkeel"._lane("evenkeel"._behind_stream("evenkeel"._stream(queue, kind)), group_key)
        when options ? 'uses' then "evenkeel"._lane("evenkeel"._stream(queue, kind), group_key) || decode('00', 'hex') || int8send(hashtextextended(
            jsonb_path_query_array(options, '$.uses[*].resource')::text || jsonb_path_query_array(options, '$.uses[*].key')::text, 0))
        else "evenkeel"._lane("evenkeel"._stream(queue, kind), group_key)
    end
$_$;


--
-- Name: _ready_row(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ready_row(job_id bigint) RETURNS TABLE(place tid, lane bytea, kind text)
    LANGUAGE sql STABLE
    AS $$
    select j.ctid, j.lane, j.kind from "evenkeel"._ready j where j.id between job_id and job_id order by j.id limit 1
$$;


--
-- Name: _ready_streams(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ready_streams() RETURNS TABLE(stream bytea, queue text, kind text)
    LANGUAGE sql STABLE
    AS $$
    with recursive hop(stream, queue, kind) as (
        (select substr(j.lane, 1, 8), j.queue, j.kind from "evenkeel"._ready j order by j.lane limit 1)
        union all
        select following.*
        from hop, lateral (
            select substr(j.lane, 1, 8), j.queue, j.kind from "evenkeel"._ready j
            where j.lane > "evenkeel"._past_stream(hop.stream) order by j.lane limit 1
        ) following
    )
    select * from hop
$$;


--
-- Name: _recent_peak(evenkeel._queue, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._recent_peak(q evenkeel._queue, group_key text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $_$
    with runs as materialized (
        select j.started_at, j.finished_at from (
            select j.started_at, j.finished_at, j.group_key from "evenkeel"._finished j
            where j.queue = q.name and j.state = 'succeeded' and j.finished_at > statement_timestamp() - interval '1 second'
            order by j.finished_at desc limit 10000
        ) j where j.group_key = $2
        union all
        select r.started_at, 'infinity' from "evenkeel"._running r where r.group_key = $2 and r.queue_id = q.id and r.era is not null
    )
    select max((select count(*) from runs r where r.started_at < latest.finished_at and r.finished_at >= latest.finished_at))
    from (select r.finished_at from runs r where isfinite(r.finished_at) order by r.finished_at desc limit 10) latest
$_$;


--
-- Name: _recheck_lines(evenkeel._claimer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._recheck_lines(INOUT claimer evenkeel._claimer) RETURNS evenkeel._claimer
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    due record;
    keys text[];
begin
    for due in
        select r.resource_id, array_agg(r.ctid) as places
        from (select r.ctid, r.resource_id from "evenkeel"._recheck r where r.queue_id = claimer.queue_id and r.due_at <= now order by r.due_at limit 200) r
        group by r.resource_id order by r.resource_id
    loop
        if due.resource_id is null then
            perform "evenkeel"._end_gatherings(due.places);
            claimer.has_mail := true;
            continue;
        end if;
        claimer := "evenkeel"._lock_resource(claimer, due.resource_id);
        continue when due.resource_id <> all(claimer.resource_ids);
        with read as (
            delete from "evenkeel"._recheck r where r.ctid = any(due.places) and r.queue_id + 0 = claimer.queue_id and r.resource_id = due.resource_id
            returning r.*
        ), used as materialized (
            select u.key, u.lane, sum(u.seconds) as seconds from read r, unnest(r.keys, r.lanes, r.seconds) u(key, lane, seconds)
            where (select true from "evenkeel"._waiter w where w.resource_id = due.resource_id order by w.key limit 1) group by 1, 2
        ), charged as (
            update "evenkeel"._waiter w set vtime = w.vtime + u.seconds / w.weight
            from (select w.ctid, u.seconds from used u, "evenkeel"._waiter_of(u.lane, due.resource_id, u.key) w offset 0) u where w.ctid = u.ctid
        )
        select array_agg(distinct u.key) into keys from used u;
        if keys is not null then
            claimer.has_mail := "evenkeel"._open_lines(claimer.queue_id, due.resource_id, keys) or claimer.has_mail;
        end if;
    end loop;
end $$;


--
-- Name: _recheck_overdue_lines(interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._recheck_overdue_lines(overdue_by interval) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    due_by timestamptz := clock_timestamp() - overdue_by;
    claimer "evenkeel"._claimer;
    resource record;
begin
    claimer.resource_ids := '{}';
    claimer.is_contended := true;
    -- A resource has no claims of its own to read its notes.
    for resource in
        select q.id from (select n.queue from "evenkeel"._note n where n.queue > chr(1) and n.queue < chr(2) order by n.queue limit 1) n, "evenkeel"._queue q
        where q.name = n.queue
    loop
        claimer := "evenkeel"._lock_resource(claimer, resource.id);
    end loop;
    loop
        select r.queue_id into claimer.queue_id from "evenkeel"._recheck r where r.queue_id > coalesce(claimer.queue_id, 0) order by r.queue_id, r.due_at limit 1;
        exit when not found;
        if (select r.due_at from "evenkeel"._recheck r where r.queue_id = claimer.queue_id order by r.due_at limit 1) <= due_by then
            claimer := "evenkeel"._recheck_lines(claimer);
        end if;
    end loop;
end $$;


--
-- Name: _reconcile_claims(bigint, bigint[], bigint[], bigint, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._reconcile_claims(worker_id bigint, held_ids bigint[], held_claims bigint[], last_call bigint, open_calls bigint[], OUT forgotten integer, OUT given_back integer, OUT lost json) RETURNS record
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
    ids bigint[];
    claims bigint[];
begin
    select array_agg(r.id), array_agg(r.claim) into ids, claims from "evenkeel"._running r
    where r.worker_id = worker_id and r.call_number <= last_call and r.call_number <> all(open_calls);

    select coalesce(json_agg(json_build_array(j.id, j.claim)), '[]') into lost
    from (select * from unnest(held_ids, held_claims) except select * from unnest(ids, claims)) j(id, claim);

    select count(*), ("evenkeel"._record_reports(
        array_agg(j.id), array_agg(j.claim), array_agg('forgotten'::text),
        array_agg('the database lost the result of its attempt, as a failover can'::text), null)).recorded
    into forgotten, given_back
    from (select * from unnest(ids, claims) except select * from unnest(held_ids, held_claims)) j(id, claim);
end $$;


--
-- Name: _record_refused_report(bigint, bigint, text, text, double precision, double precision[], integer[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._record_refused_report(job_id bigint, claim bigint, ending text, detail text, delay double precision, seconds double precision[], sharers integer[], error text) RETURNS text
    LANGUAGE plpgsql
    AS $$
declare
    fault text := format('the result of its attempt cannot be stored: %s', error);
    remedy text;
    new_id bigint;
begin
    foreach remedy in array array['renumbered', 'failed', 'snoozed'] loop
        begin
            if remedy = 'failed' then
                perform "evenkeel"._finish_attempts(array[job_id], array[claim], '{failed}', array[fault], null, seconds, sharers);
                return format('job %s has failed, because %s', job_id, fault);
            elsif remedy = 'snoozed' then
                perform "evenkeel"._finish_attempts(array[job_id], array[claim], '{snoozed}', null, '{3600}', seconds, sharers);
                return format('job %s runs again in an hour, because %s', job_id, fault);
            elsif exists (select from "evenkeel"._job j where j.id = job_id and j.stage <> 'running') then
                perform "evenkeel"._advance_ids();
                new_id := "evenkeel"._renumber_job(job_id, 'running');
                perform "evenkeel"._finish_attempts(array[new_id], array[claim], array[ending], array[detail], array[delay], seconds, sharers);
                return format('job %s is now job %s, because another job has its id', job_id, new_id);
            end if;
        exception when lock_not_available then
            return null;
        when others then
            null;
        end;
    end loop;
    return null;
end $$;


--
-- Name: _record_reports(bigint[], bigint[], text[], text[], double precision[], double precision[], integer[], boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._record_reports(ids bigint[], claims bigint[], endings text[], details text[], delays double precision[], seconds double precision[] DEFAULT NULL::double precision[], sharers integer[] DEFAULT NULL::integer[], skips_locked boolean DEFAULT false, OUT recorded integer, OUT postponed bigint[], OUT faults text[]) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '20ms'
    AS $$
declare
    half int := cardinality(ids) / 2;
    first record;
    second record;
begin
    if skips_locked then
        postponed := "evenkeel"._lock_running(ids);
        recorded := "evenkeel"._finish_attempts(ids, array(
            select case when r.id <> all(postponed) then r.claim end from unnest(ids, claims) r(id, claim)), endings, details, delays, seconds, sharers);
    else
        recorded := "evenkeel"._finish_attempts(ids, claims, endings, details, delays, seconds, sharers);
    end if;
-- Other errors, such as a full disk or a missing privilege, are no job's own.
exception when lock_not_available or deadlock_detected
    or data_exception or integrity_constraint_violation or program_limit_exceeded or plpgsql_error
then
    if not skips_locked then
        select * into recorded, postponed, faults from "evenkeel"._record_reports(ids, claims, endings, details, delays, seconds, sharers, true);
    elsif half > 0 then
        first := "evenkeel"._record_reports(
            ids[:half], claims[:half], endings[:half], details[:half], delays[:half], seconds[:half], sharers[:half], true);
        second := "evenkeel"._record_reports(
            ids[half + 1:], claims[half + 1:], endings[half + 1:], details[half + 1:], delays[half + 1:], seconds[half + 1:], sharers[half + 1:], true);
        recorded := first.recorded + second.recorded;
        postponed := first.postponed || second.postponed;
        faults := first.faults || second.faults;
    else
        if sqlstate not in ('55P03', '40P01') then
            faults := array["evenkeel"._record_refused_report(ids[1], claims[1], endings[1], details[1], delays[1], seconds, sharers, sqlerrm)];
        end if;
        recorded := (faults[1] is not null)::int;
        postponed := case when recorded = 0 then ids end;
    end if;
end $$;


--
-- Name: _record_snoozes(bigint[], bigint[], text[], text[], double precision[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._record_snoozes(ids bigint[], claims bigint[], endings text[], details text[], delays double precision[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    snoozes "evenkeel"._snooze[] := array(
        select (snoozed.id, snoozed.key, clock_timestamp() + make_interval(secs => e.delay))::"evenkeel"._snooze
        from unnest(ids, claims, endings, details, delays) e(id, claim, ending, resource, delay), "evenkeel"._running r, lateral (
            select r.queue_id, r.group_key where e.ending = 'snoozed_group' and r.group_key <> ''
            union all
            select h.resource_id, h.key from "evenkeel"._holdings_of(r.id, e.resource) h where e.ending = 'snoozed_resource'
        ) snoozed(id, key)
        where e.ending in ('snoozed_group', 'snoozed_resource') and r.id = any(array[e.id]) and r.claim = e.claim);
begin
    -- A claim takes its locks in this order.
    perform "evenkeel"._lock_queue(locked.id) from unnest(array(
        select q.id from "evenkeel"._queue q where q.id = any(array(select s.queue_id from unnest(snoozes) s)) order by q.is_resource, q.id)) locked(id);
    insert into "evenkeel"._snooze select * from unnest(snoozes);
end $$;


--
-- Name: _refilled_for(bigint, evenkeel._rate, double precision, timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._refilled_for(cost bigint, rate evenkeel._rate, spent double precision, throttled_until timestamp with time zone, now timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    select case when spent + cost > rate.burst + 1e-9 then coalesce(throttled_until, now) + interval '1 microsecond' * ceil(
        1e6 * least(3e9, (cost - case when throttled_until is null then rate.burst - spent else 1 end) * rate.period_seconds / rate.claims)) end
$$;


--
-- Name: _refund_claim(text, text[], integer, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._refund_claim(queue text, keys text[], cost integer, claimed_at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    queue_id int := (select q.id from "evenkeel"._queue q where q.name = queue);
    bucket record;
    refund float8;
begin
    for bucket in
        select b.ctid as place, b.group_key, b.spent, date_part('epoch', b.refilled_at - b.spent_at) / b.spent as seconds_each
        from "evenkeel"._bucket b
        where b.group_key = any(keys) and b.queue_id = queue_id and b.spent > 0 and b.refilled_at > b.spent_at and b.spent_at <= clock_timestamp()
        for update skip locked
    loop
        refund := least(cost - date_part('epoch', clock_timestamp() - claimed_at) / bucket.seconds_each, bucket.spent, cost);
        continue when refund <= 0;
        update "evenkeel"._bucket b
        set spent = b.spent - refund, refilled_at = b.refilled_at - make_interval(secs => refund * bucket.seconds_each)
        where b.ctid = bucket.place;
        -- The group's lanes may be asleep until the later time. This note has the next claim wake them.
        insert into "evenkeel"._note (queue, news, group_keys) select queue, 'changed_tier', array[bucket.group_key] where bucket.group_key <> '';
    end loop;
end $$;


--
-- Name: _refuse_cut_wait(timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._refuse_cut_wait(began_at timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if clock_timestamp() - began_at >= nullif(current_setting('statement_timeout'), '0')::interval then
        raise query_canceled using message = 'statement_timeout ran out, perhaps before the synchronous standby had this call';
    end if;
end $$;


--
-- Name: _rejoin_lines(tid[], tid[], bytea[], text[], integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rejoin_lines(grants tid[], picks tid[], asleep bytea[], group_keys text[], weights integer[]) RETURNS bytea[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    lanes bytea[];
begin
    with rejoined as (
        update "evenkeel"._waiter w set granted_until = null, grants = 0, since = now, weight = coalesce(weights[array_position(group_keys, w.group_key)], 1)
        where w.ctid = any(grants) and w.lane <> all(asleep) and (
            select j.options -> 'uses' from "evenkeel"._ready j where j.lane = w.lane and j.ctid <> all(picks) order by j.priority desc, j.id limit 1
        ) @> jsonb_build_array(jsonb_build_object('key', w.key, 'cost', w.cost))
        returning w.lane
    )
    select array_agg(w.lane) into lanes from rejoined w;
    return lanes;
end $$;


--
-- Name: _release_holds(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._release_holds(group_key text, name text) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
begin
    delete from "evenkeel"._hold h where h.group_key = $1 and h.name = coalesce($2, h.name);
    if not found then
        return false;
    end if;
    insert into "evenkeel"._note (queue, news, group_keys) select q.name, 'changed_tier', array[$1] from "evenkeel"._queue q where not q.is_resource;
    perform "evenkeel"._announce(q.name) from "evenkeel"._queue q where not q.is_resource;
    return true;
end $_$;


--
-- Name: _release_keys(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._release_keys(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    delete from "evenkeel"._unique spent
    where current_setting('transaction_isolation') = 'read committed' and spent.ctid = any(array(
        select taken.ctid
        from "evenkeel"._finished j, "evenkeel"._scoped_keys(j.queue, j.kind, j.group_key, j.options) scoped, lateral (
            select u.ctid from "evenkeel"._unique u
            where u.key = any(scoped.keys) and u.job_id = j.id and u.held_until <> 'time'
            for update skip locked
        ) taken
        where j.id = any(job_ids) and j.options ? 'unique_key'));
end $$;


--
-- Name: _remove_schedule(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._remove_schedule(group_key text, name text) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    delete from "evenkeel"._schedule s where s.group_key = group_key and s.name = name and not s.declared;
    if found then
        return 'removed';
    end if;
    return coalesce(
        (select 'declared' from "evenkeel"._schedule_in_effect s where s.group_key = group_key and s.name = name),
        'not_found');
end $$;


--
-- Name: _renew_flows(tid[], bytea[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._renew_flows(places tid[], asleep bytea[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    has_changed boolean;
begin
    with heads as materialized (
        select f.ctid as place, head.priority, head.id
        from "evenkeel"._flow f left join lateral (
            select * from "evenkeel"._head_of(f.lane, f.priority, f.floor) where f.lane <> all(asleep) offset 0
        ) head on true
        where f.ctid = any(places) and (head.priority, head.id) is distinct from (f.priority, f.job_id)
    ), deleted as (
        delete from "evenkeel"._flow f where f.ctid = any(array(select h.place from heads h where h.id is null))
    ), moved as (
        update "evenkeel"._flow f set priority = h.priority, job_id = h.id from heads h where h.id is not null and f.ctid = h.place
    )
    select exists (select from heads) into has_changed;
    return has_changed;
end $$;


--
-- Name: _renew_lease(bigint); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._renew_lease(IN worker_id bigint, OUT alive boolean)
    LANGUAGE plpgsql
    AS $$
declare
    began_at timestamptz := now();
begin
    commit;
    set transaction isolation level read committed;
    perform "evenkeel"._commit_durably();
    update "evenkeel"._worker w set expires_at = clock_timestamp() + w.lease where w.id = worker_id and not w.dead;
    alive := found;
    commit;
    perform "evenkeel"._refuse_cut_wait(began_at);
end $$;


--
-- Name: _renumber_job(bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._renumber_job(old_id bigint, stage text) RETURNS bigint
    LANGUAGE plpgsql
    AS $_$
#variable_conflict use_variable
declare
    new_id bigint := nextval('"evenkeel"._job_id');
    job record;
    sequence bytea;
begin
    execute format(
        'update "evenkeel".%1$I set id = $2 where ctid = (select ctid from "evenkeel".%1$I where id = $1 for update skip locked)
            returning id, queue, kind, group_key, options, created_at', '_' || stage)
    into job using old_id, new_id;
    if job.id is null then
        return null;
    end if;

    update "evenkeel"._payload p set job_id = new_id where p.job_id = old_id and p.created_at = job.created_at;
    update "evenkeel"._failure f set job_id = new_id where f.job_id = old_id and f.failed_at >= job.created_at;
    update "evenkeel"._step s set job_id = new_id where s.job_id = old_id and s.began_at >= job.created_at;
    update "evenkeel"._signal s set job_id = new_id where s.job_id = old_id and s.sent_at >= job.created_at;
    update "evenkeel"._edge e set job_id = new_id where e.job_id = old_id and (select true from "evenkeel"._step_named(new_id, e.step));
    update "evenkeel"._edge e set target_id = new_id where e.target_id = old_id and e.ended_at is null and job.options ?| '{parent,awaited}';
    insert into "evenkeel"._errand select new_id, e.due_at, e.added_by, e.action, e.group_key from "evenkeel"._errand e where e.job_id = old_id and e.action = 'wake';
    update "evenkeel"._completion c set job_id = new_id where c.job_id = old_id and stage = 'running';
    update "evenkeel"._holding h set job_id = new_id where h.job_id = old_id and stage = 'running';
    update "evenkeel"._unique u set job_id = new_id
    where u.key = "evenkeel"._scoped_key(job.kind, job.group_key, job.options ->> 'unique_key') and u.job_id = old_id;
    insert into "evenkeel"._deadline
    select new_id, (job.options ->> 'deadline')::timestamptz, job.group_key where job.options ? 'deadline';

    sequence := "evenkeel"._sequence_of(job.queue, job.group_key, job.options);
    if sequence is not null then
        -- The other job may be in the same sequence, by the same row.
        delete from "evenkeel"._sequence s
        where s.ctid = (select m.place from "evenkeel"._sequence_member(sequence, old_id) m) and not exists (
            select from "evenkeel"._job j
            where j.id = old_id and j.stage <> 'finished' and "evenkeel"._sequence_of(j.queue, j.group_key, j.options) = sequence);
        insert into "evenkeel"._sequence values (sequence, stage <> 'running', new_id);
        insert into "evenkeel"._note (queue, news, sequence) values (job.queue, 'left_sequence', sequence);
    end if;
    return new_id;
end $_$;


--
-- Name: _repair_ids(boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._repair_ids(has_collided boolean) RETURNS integer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '10s'
    AS $$
begin
    if not ("evenkeel"._advance_ids() or has_collided) then
        return 0;
    end if;
    -- Of two that wait, the older keeps the id. The order keeps that of sequences.
    return (
        select count("evenkeel"._renumber_job(twin.id, twin.stage))
        from (
            select distinct j.id, j.stage from "evenkeel"._job j join "evenkeel"._job other on other.id = j.id and other.stage <> j.stage
            where j.stage in ('scheduled', 'ready')
                and (other.stage in ('running', 'finished') or other.created_at < j.created_at)
            order by j.id
        ) twin);
end $$;


--
-- Name: _replace_payload(evenkeel._scheduled, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._replace_payload(INOUT job evenkeel._scheduled, payload text) RETURNS evenkeel._scheduled
    LANGUAGE plpgsql
    AS $$
declare
    stored record;
begin
    if job.payload is null then
        perform "evenkeel"._delete_large_payload(job.id, job.created_at);
    end if;
    stored := "evenkeel"._store_large_payloads(job.created_at, array[job.id], array[payload], array[job.options - 'payload_bytes']);
    job.payload := stored.payloads[1]::json;
    job.options := stored.options[1];
end $$;


--
-- Name: _report_fetched(text, bigint, bigint, text, text, interval, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._report_fetched(action text, id bigint, claim bigint, ending text, detail text, delay interval, notify boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault(action, "evenkeel"._claim_fault(id, claim));
    perform "evenkeel"._stop_notifying() where not notify;
    return "evenkeel"._finish_fetched(id, claim, ending, detail, "evenkeel"._capped_seconds(delay), "evenkeel"._has_earlier_writes());
end $$;


--
-- Name: _requeue_job(evenkeel._scheduled, evenkeel._scheduled, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._requeue_job(was evenkeel._scheduled, job evenkeel._scheduled, notify boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    old_sequence bytea := "evenkeel"._sequence_of(was.queue, was.group_key, was.options);
    changes_sequence boolean := old_sequence is distinct from "evenkeel"._sequence_of(job.queue, job.group_key, job.options);
    behind boolean;
begin
    if changes_sequence and old_sequence is not null then
        delete from "evenkeel"._sequence s where s.ctid = (select member.place from "evenkeel"._sequence_member(old_sequence, job.id) member);
        insert into "evenkeel"._note (queue, news, sequence) values (was.queue, 'left_sequence', old_sequence);
        perform "evenkeel"._announce(was.queue) where notify;
    end if;
    if job.options ? 'sequence_key' and (changes_sequence or job.run_at <= now) then
        behind := ("evenkeel"._join_sequences(array[job.id], array[job.queue], array[job.group_key], array[job.options]))[1];
    end if;

    if job.run_at <= now then
        insert into "evenkeel"._ready (lane, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select "evenkeel"._ready_lane(job.queue, job.kind, job.group_key, behind, job.options),
            job.id, job.created_at, job.run_at, job.attempt, job.rescues, job.priority,
            job.queue, job.kind, job.group_key, job.options, job.payload;
        perform "evenkeel"._announce(job.queue) where notify;
    else
        insert into "evenkeel"._scheduled (id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload)
        select job.id, job.created_at, job.run_at, job.attempt, job.rescues, job.priority,
            job.queue, job.kind, job.group_key, job.options, job.payload;
        -- Upkeep already watches a job that was scheduled in this queue.
        perform "evenkeel"._announce_due(job.queue, job.run_at) where notify and (was.run_at <= now or was.queue <> job.queue);
    end if;
end $$;


--
-- Name: _require_read_committed(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._require_read_committed(what text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        raise invalid_transaction_state using message = format(
            '%s needs a READ COMMITTED transaction, and this one is %s',
            what, upper(current_setting('transaction_isolation')));
    end if;
end $$;


--
-- Name: _rescue_fetched(integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rescue_fetched(queue_ids integer[]) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    jobs refcursor;
    lost_ids bigint[];
    rescued int;
begin
    open jobs no scroll for
        select lost.id, "evenkeel"._payload_bytes(lost.payload, lost.options)
        from unnest(queue_ids) q(id), lateral (
            select r.id, r.payload, r.options from "evenkeel"._running r
            where r.queue_id = q.id and r.expires_at < now
            order by r.expires_at limit 1000 for update skip locked
        ) lost;
    lost_ids := ("evenkeel"._fill_batch(jobs)).ids;
    if lost_ids = '{}' then
        return 0;
    end if;

    select ("evenkeel"._record_reports(
        array_agg(lost.id), array_agg(lost.claim), array_agg('lost'::text),
        array_agg('the job was fetched, and its lease ran out before it was completed or failed'::text), null
    )).recorded
    into rescued
    from "evenkeel"._running lost where lost.id = any(lost_ids);
    return rescued;
end $$;


--
-- Name: _rescue_unattended(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rescue_unattended(queue_id integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    overdue bigint[] := array(
        select w.id from "evenkeel"._worker w
        where queue_id = any(w.queue_ids) and (w.dead or w.expires_at + w.lease < now));
    dead_ids bigint[];
begin
    if overdue = '{}' or exists (select from "evenkeel"._worker w where "evenkeel"._holds_lease(w, now)) then
        return true;
    end if;
    -- A rescue that is under way may be about to delete these rows.
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -2) then
        return false;
    end if;

    dead_ids := array(
        select w.id from "evenkeel"._worker w
        where w.id = any(overdue) and (w.dead or w.expires_at < now) for update skip locked);
    update "evenkeel"._worker w set dead = true where w.id = any(dead_ids);
    perform "evenkeel"._rescue_workers(dead_ids);
    return not exists (select from "evenkeel"._worker w where w.id = any(overdue));
end $$;


--
-- Name: _rescue_unserved(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rescue_unserved() RETURNS integer
    LANGUAGE sql
    AS $$
    select "evenkeel"._rescue_fetched(array(
        select q.id from "evenkeel"._queue q where not exists (select from "evenkeel"._worker w where q.id = any(w.queue_ids))))
$$;


--
-- Name: _rescue_workers(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rescue_workers(worker_ids bigint[]) RETURNS integer
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    worker_id bigint;
    batch record;
    rescued int := 0;
    bytes bigint := 0;
begin
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -2) then
        return 0;
    end if;
    foreach worker_id in array worker_ids loop
        batch := "evenkeel"._hand_back(worker_id, null, 'lost');
        rescued := rescued + batch.released;
        if batch.done then
            -- Slots that it freed just before it died may be unknown to the others.
            perform "evenkeel"._announce(q.name) from "evenkeel"._queue q
            where q.id = any((select w.queue_ids from "evenkeel"._worker w where w.id = worker_id)::int[]);
            delete from "evenkeel"._worker w where w.id = worker_id;
        end if;
        bytes := bytes + batch.bytes;
        exit when bytes >= "evenkeel"._batch_bytes();
    end loop;
    return rescued;
end $$;


--
-- Name: _resource_info(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._resource_info(resource text) RETURNS TABLE(is_defined boolean, is_paused boolean, snoozed_until timestamp with time zone, running bigint, keys_at_limit bigint, waiting_flows bigint, lower_bounds text[], concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb)
    LANGUAGE plpgsql STABLE ROWS 1
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    cap constant int := 10000;
    q "evenkeel"._queue := "evenkeel"._queue_row("evenkeel"._resource_row_name(resource));
    held text[] := array(select distinct h.key from "evenkeel"._holding h where h.resource_id = q.id);
begin
    return query
    select "evenkeel"._is_defined(q.id), q.paused, (select s.snoozed_until from "evenkeel"._read_group_room(q, '', clock_timestamp()) s),
        keys.running, keys.at_limit, waiting.flows, waiting.lower_bounds, limits.*
    from (
        select coalesce(sum(s.running), 0) as running, count(*) filter (where s.running >= s.concurrency) as at_limit
        from "evenkeel"._read_group_rooms(q, held, clock_timestamp()) s
    ) keys, "evenkeel"._waiting_flows(q.id, null, cap) waiting, "evenkeel"._resource_limits_of(q.id, null, null) limits;
end $$;


--
-- Name: _resource_key_infos(text, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._resource_key_infos(resource text, keys text[]) RETURNS TABLE(key text, tier text, running bigint, waiting_flows bigint, lower_bounds text[], is_paused boolean, snoozed_until timestamp with time zone, rate_room integer, concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb)
    LANGUAGE plpgsql STABLE STRICT
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    q "evenkeel"._queue := "evenkeel"._queue_row("evenkeel"._resource_row_name(resource));
begin
    return query
    select k.group_key, k.tier, k.running::bigint, waiting.flows, waiting.lower_bounds, k.paused, k.snoozed_until,
        case when (k.rate).claims is not null then "evenkeel"._room(null, null, k.rate, k.spent, k.throttled_until) end, limits.*
    from (
        select s.*, (select m.tier::text collate "default" from "evenkeel"._tier_member m where m.group_key = s.group_key) as tier
        from "evenkeel"._read_group_rooms(q, keys, clock_timestamp()) s offset 0
    ) k, "evenkeel"._waiting_flows(q.id, k.group_key, 1000) waiting, "evenkeel"._resource_limits_of(q.id, k.tier, k.group_key) limits
    order by k.place;
end $$;


--
-- Name: _resource_limits_of(integer, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._resource_limits_of(resource_id integer, tier text, key text) RETURNS TABLE(concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb)
    LANGUAGE sql STABLE
    AS $_$
    select l.concurrency, replace(replace(l.concurrency_source, 'queue', 'resource'), 'group', 'key'), l.declared_concurrency,
        l.rate, replace(replace(l.rate_source, 'queue', 'resource'), 'group', 'key'), l.declared_rate
    from "evenkeel"._limits_of($1, false, $2, $3) l
$_$;


--
-- Name: _resource_names(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._resource_names() RETURNS TABLE(name text)
    LANGUAGE sql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
    select substr(q.name, 2) from "evenkeel"._queue q
    where q.is_resource and (q.has_groups or q.paused or "evenkeel"._is_defined(q.id)
        or exists (select from "evenkeel"._holding h where h.resource_id = q.id) or (select w.flows > 0 from "evenkeel"._waiting_flows(q.id, null, 1000) w))
    -- No claim may have met these yet.
    union select u.resource from "evenkeel"._oldest_ready_uses() u
$$;


--
-- Name: _resource_row_name(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._resource_row_name(resource text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select chr(1) || resource
$$;


--
-- Name: _retention(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._retention(queue text) RETURNS TABLE(state evenkeel._final_state, keep interval)
    LANGUAGE sql STABLE
    AS $_$
    select usual.state::"evenkeel"._final_state, coalesce((
        select make_interval(secs => d.value::float8) from "evenkeel"._declared d
        where (d.queue, d.scope, d.name, d.field) = ($1, 'retention', '', usual.state)
    ), usual.keep)
    from (values ('succeeded', interval '24 hours'), ('dead', '30 days'), ('cancelled', '30 days')) usual(state, keep)
$_$;


--
-- Name: _retry_from_step(bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._retry_from_step(job_id bigint, name text, OUT state text, OUT changed boolean) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    began_at timestamptz := clock_timestamp();
    stored_at timestamptz;
    children bigint[];
begin
    changed := false;
    select j.state into state from "evenkeel"._finished j where j.id = any(array[job_id]) for update;
    if state is null or state = 'succeeded' then
        state := (select j.state from "evenkeel"._job_row(job_id) j limit 1);
        return;
    end if;
    stored_at := (select "evenkeel"._stored_at(s) from "evenkeel"._step_named(job_id, name) s);
    perform "evenkeel"._raise_fault('retry', format('job %s has stored no step %s', job_id, to_json(name))) where stored_at is null;

    with steps as (
        delete from "evenkeel"._step s where s.job_id = job_id and s.name > '' and "evenkeel"._stored_at(s) >= stored_at returning s.name
    ), signals as (
        delete from "evenkeel"._signal s where s.job_id = job_id and s.name = any(array(select * from steps))
    ), edges as (
        delete from "evenkeel"._edge e where e.job_id = job_id and e.step = any(array(select * from steps)) returning e.target_id, e.is_child
    )
    select array_agg(e.target_id) into children from edges e where e.is_child;
    perform "evenkeel"._add_errands('delete', children);
    perform "evenkeel"._run_own_errands(began_at);
    changed := "evenkeel"._apply_action('retry', array[job_id]) <> '{}';
end $$;


--
-- Name: _retry_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._retry_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    retried record;
    behind bigint[];
begin
    select array_agg(j.id) as ids, array_agg(j.queue) as queues, array_agg(j.group_key) as group_keys, array_agg(j.options) as options
    into retried from "evenkeel"._finished j where j.id = any(job_ids) and j.state <> 'succeeded';
    if retried.ids is null then
        return '{}';
    end if;
    behind := array(
        select j.id
        from unnest(retried.ids, "evenkeel"._join_sequences(retried.ids, retried.queues, retried.group_keys, retried.options)) j(id, behind)
        where j.behind);
    -- Their ends may have left these behind.
    delete from "evenkeel"._deadline d where d.job_id = any(retried.ids);
    perform "evenkeel"._release_keys(retried.ids);

    with revived as (
        delete from "evenkeel"._finished j where j.id = any(retried.ids) returning j.*, j.options @> '{"waits": [""]}' as awaits_prerequisites
    ), suspended as (
        insert into "evenkeel"._scheduled (id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, "evenkeel"._never(), j.options - 'deadline', j.priority, j.queue, j.kind, j.group_key, j.payload
        from revived j where j.awaits_prerequisites
    )
    insert into "evenkeel"._ready (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, j.id = any(behind), j.options),
        j.id, j.created_at, now, nullif(j.options - '{deadline,waits}'::text[], '{}'), j.priority, j.queue, j.kind, j.group_key, j.payload
    from revived j where j.awaits_prerequisites is not true;
    perform "evenkeel"._retry_trees(retried.ids);

    perform "evenkeel"._announce(q.name) from (select distinct unnest(retried.queues)) q(name);
    return retried.ids;
end $$;


--
-- Name: _retry_trees(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._retry_trees(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    children bigint[];
    others bigint[];
begin
    -- A parent that has been told the results of a step has gone on from them.
    update "evenkeel"._edge e set state = 'open', ended_at = null, error = null
    where e.target_id = any(job_ids) and e.is_child and e.ended_at is not null and (select s.ended_at is null from "evenkeel"._step_named(e.job_id, e.step) s);

    with reopened as (
        update "evenkeel"._edge e set state = 'open', ended_at = null, error = null
        where e.job_id = any(job_ids) and e.state::text in ('dead', 'cancelled') and (e.is_required or e.step > '')
        returning e.job_id, e.step
    )
    update "evenkeel"._step s set ended_at = null from (select distinct * from reopened) e where s.job_id = any(array[e.job_id]) and s.name = e.step;

    select array_agg(distinct e.target_id) filter (where e.is_child), array_agg(distinct e.target_id) filter (where not e.is_child)
    into children, others from "evenkeel"._edge e where e.job_id = any(job_ids) and e.ended_at is null;
    perform "evenkeel"._add_errands('retry', children), "evenkeel"._add_errands('watch', others), "evenkeel"._add_errands('wake', array(
        select j.id from "evenkeel"._scheduled j where j.id = any(job_ids)));
end $$;


--
-- Name: _room(integer, integer, evenkeel._rate, double precision, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._room(concurrency integer, running integer, rate evenkeel._rate, spent double precision, held_until timestamp with time zone) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when held_until is not null then 0 else greatest(least(concurrency - running, floor(rate.burst - spent + 1e-9)), 0)::int end
$$;


--
-- Name: _run_due_errands(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._run_due_errands(OUT changed integer, OUT next_seconds double precision) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    next_at timestamptz := (select e.due_at from "evenkeel"._errand e order by e.due_at limit 1);
    places tid[];
begin
    changed := 0;
    if next_at <= now then
        places := "evenkeel"._due_in_turn('select ctid as place, group_key, due_at, 1 as size from "evenkeel"._errand', null, now, 1000);
        if places = '{}' then
            -- Others hold them all, and leave some for 50 ms.
            next_seconds := 0.05;
            return;
        end if;
        changed := "evenkeel"._run_errands(places);
        next_at := (select e.due_at from "evenkeel"._errand e order by e.due_at limit 1);
    end if;
    next_seconds := date_part('epoch', next_at - clock_timestamp());
end $$;


--
-- Name: _run_errands(tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._run_errands(places tid[]) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    taken bigint[];
    held bigint[];
    gone bigint[];
    busy bigint[];
    -- The held jobs, by their errands.
    waking bigint[];
    watching bigint[];
    retrying bigint[];
    cancelling bigint[];
    deleting bigint[];
    changed bigint[];
begin
    taken := "evenkeel"._first_batch(array(
        select (select e.job_id from "evenkeel"._errand e where e.ctid = due.place) from unnest(places) with ordinality due(place, rank)
        group by 1 order by min(due.rank)));
    held := "evenkeel"._try_lock_jobs(taken);
    select array_agg(j.id) filter (where j.state is null), array_agg(j.id) filter (where j.state is not null) into gone, busy
    from (
        select missed.id, (select j.state from "evenkeel"._job_row(missed.id) j limit 1) as state
        from (select unnest(taken) except select unnest(held)) missed(id)
    ) j;
    -- What a cancel has left to stop can be retried only once it has.
    busy := busy || "evenkeel"._time_out_signals(held) || array(
        select r.id from "evenkeel"._running r where r.id = any(held) and r.cancelling and "evenkeel"._awaits_retry(r.id));
    held := array(select unnest(held) except select unnest(busy));

    with put_off as (
        update "evenkeel"._errand e set due_at = clock_timestamp() + interval '50 milliseconds' where e.ctid = any(places) and e.job_id + 0 = any(busy)
    ), done as (
        delete from "evenkeel"._errand e where e.ctid = any(places) and e.job_id + 0 = any(held || gone) returning e.job_id, e.action
    )
    select array_agg(e.job_id) filter (where e.action = 'wake'), array_agg(e.job_id) filter (where e.action = 'watch'),
        array_agg(e.job_id) filter (where e.action = 'retry'), array_agg(e.job_id) filter (where e.action = 'cancel'),
        array_agg(e.job_id) filter (where e.action = 'delete')
    into waking, watching, retrying, cancelling, deleting from (select distinct * from done) e;

    if retrying is not null then
        changed := "evenkeel"._retry_jobs(retrying);
    end if;
    if cancelling is not null then
        changed := changed || "evenkeel"._cancel_jobs(cancelling);
    end if;
    if deleting is not null then
        changed := changed || "evenkeel"._delete_jobs(deleting);
    end if;
    if watching is not null then
        perform "evenkeel"._mark_awaited(watching);
    end if;
    if gone is not null then
        perform "evenkeel"._forget_workflows(gone);
    end if;
    perform "evenkeel"._close_edges_of_finished(held);
    if waking is not null then
        changed := changed || "evenkeel"._fail_dependents(waking);
        changed := changed || "evenkeel"._wake_jobs(waking);
    end if;
    return coalesce(cardinality(changed), 0) + coalesce(cardinality(watching), 0);
end $$;


--
-- Name: _run_now(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._run_now(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    due bigint[];
    queues text[];
begin
    with hastened as (
        update "evenkeel"._scheduled j set run_at = least(j.run_at, now)
        where j.id = any(job_ids) and not "evenkeel"._is_suspended(j.options) returning j.id, j.queue
    )
    select coalesce(array_agg(j.id), '{}'), array_agg(distinct j.queue) into due, queues from hastened j;

    perform "evenkeel"._announce_due(q.name, now) from unnest(queues) q(name);
    return due;
end $$;


--
-- Name: _run_own_errands(timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._run_own_errands(since timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    room int := 10000;
    now timestamptz;
    places tid[];
begin
    for round in 1 .. 100 loop
        now := clock_timestamp();
        exit when room <= 0 or current_setting('transaction_isolation') <> 'read committed';
        places := array(
            select e.ctid from "evenkeel"._errand e
            where e.due_at between since and now and e.added_by = pg_current_xact_id_if_assigned() order by e.due_at limit 1000);
        exit when places = '{}';
        perform "evenkeel"._run_errands(places);
        room := room - cardinality(places);
    end loop;
end $$;


--
-- Name: _run_upkeep(bigint, text[], integer[], boolean); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._run_upkeep(IN worker_id bigint, IN queues text[], IN queue_ids integer[], IN may_rescue boolean, OUT rescued integer, OUT promoted integer, OUT ready_queue_ids integer[], OUT mixed_queue_ids integer[], OUT cancelled_ids bigint[], OUT cancelled_claims bigint[], OUT next_due_seconds double precision, OUT next_tick_seconds double precision, OUT server_started_at timestamp with time zone, OUT neighbours text)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    dead_ids bigint[];
    next_deadline_seconds float8;
    next_era_seconds float8;
    errands record;
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        commit;
        set transaction isolation level read committed;
    end if;

    rescued := 0;
    -- A call that an outage held up comes from a worker whose own lease has run out, and must not rescue.
    if may_rescue and exists (
        select from "evenkeel"._worker w where w.id = worker_id and "evenkeel"._holds_lease(w, clock_timestamp())
    ) then
        -- Death is committed first, so that no renewal can revive a lease whose jobs are being taken.
        update "evenkeel"._worker w set dead = true
        where w.id = any(array(
            select expired.id from "evenkeel"._worker expired
            where not expired.dead and expired.expires_at < clock_timestamp()
            for no key update skip locked));
        if found then
            commit and chain;
        end if;

        dead_ids := array(select w.id from "evenkeel"._worker w where w.dead);
        if cardinality(dead_ids) > 0 then
            rescued := "evenkeel"._rescue_workers(dead_ids);
        end if;
        rescued := rescued + "evenkeel"._rescue_fetched(queue_ids);
        commit and chain;
    end if;

    next_deadline_seconds := "evenkeel"._expire_overdue();
    commit and chain;

    perform "evenkeel"._recheck_overdue_lines('100 ms');
    commit and chain;

    next_era_seconds := "evenkeel"._begin_needed_era(queue_ids);
    commit and chain;

    errands := "evenkeel"._run_due_errands();
    commit and chain;
    promoted := errands.changed + "evenkeel"._promote_due_jobs(queues);
    commit and chain;

    select * into ready_queue_ids, mixed_queue_ids, cancelled_ids, cancelled_claims, next_due_seconds
    from "evenkeel"._poll_queues(worker_id, queues);
    next_due_seconds := least(next_due_seconds, next_deadline_seconds, next_era_seconds, errands.next_seconds);
    -- The rescue may have left jobs for its next batch.
    if rescued > 0 then
        next_due_seconds := 0;
    end if;
    next_tick_seconds := "evenkeel"._next_tick();
    server_started_at := pg_postmaster_start_time();
    neighbours := "evenkeel"._list_neighbours(worker_id);
    commit;
end $$;


--
-- Name: _runs_at_most_once(bigint, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._runs_at_most_once(worker_id bigint, queue text, kind text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    if worker_id is null then
        return exists (select from "evenkeel"._kind k where k.queue = queue and k.kind = kind and k.at_most_once);
    end if;
    return exists (select from "evenkeel"._worker w where w.id = worker_id and kind = any(w.at_most_once_kinds));
end $$;


--
-- Name: _sample_of(regclass); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sample_of(relation regclass) RETURNS double precision
    LANGUAGE sql
    AS $$
    select 800 / greatest(pg_relation_size(relation) / current_setting('block_size')::float8, 8)
$$;


--
-- Name: _scheduled_in(text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scheduled_in(queue text, group_key text, most integer) RETURNS TABLE(id bigint, run_at timestamp with time zone, is_suspended boolean, is_failing boolean)
    LANGUAGE sql STABLE
    AS $_$
    select j.id, j.run_at, "evenkeel"._is_suspended(j.options),
        not "evenkeel"._is_suspended(j.options) and "evenkeel"._delay_cause(j.options, j.attempt, j.rescues) = 'backoff'
    from "evenkeel"._scheduled j
    where j.queue = $1 and j.group_key between $2 and $2 and j.group_key <> '' order by j.group_key limit most
$_$;


--
-- Name: _scheduled_queues(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scheduled_queues() RETURNS TABLE(name text)
    LANGUAGE sql STABLE
    AS $$
    with recursive hop(name) as (
        (select j.queue from "evenkeel"._scheduled j order by j.queue limit 1)
        union all
        select following.queue from hop, lateral (
            select j.queue from "evenkeel"._scheduled j where j.queue > hop.name order by j.queue limit 1
        ) following
    )
    select * from hop
$$;


--
-- Name: _scheduled_state(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scheduled_state(options jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when "evenkeel"._is_suspended(options) then 'suspended' else 'scheduled' end
$$;


--
-- Name: _scoped_key(text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scoped_key(kind text, group_key text, unique_key text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select convert_to(kind, 'UTF8') || decode('00', 'hex') || convert_to(group_key, 'UTF8') || decode('00', 'hex')
        || convert_to(unique_key, 'UTF8')
$$;


--
-- Name: _scoped_keys(text, text, text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scoped_keys(queue text, kind text, group_key text, options jsonb) RETURNS TABLE(keys bytea[])
    LANGUAGE sql STABLE
    AS $_$
    select array(
        select distinct "evenkeel"._scoped_key(known.name, $3, $4 ->> 'unique_key')
        from (
            select $2 collate "C"
            union all select jsonb_array_elements_text($4 -> 'aliases')
            union all select unnest(k.names) from "evenkeel"._kind k where k.queue = $1 and k.kind = $2
        ) known(name)
        order by 1)
    offset 0
$_$;


--
-- Name: _send_signal(bigint, text, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._send_signal(job_id bigint, name text, value text, notify boolean) RETURNS text
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    has_finished boolean := (select j.finished_at is not null from "evenkeel"._job_row(job_id) j limit 1);
begin
    if has_finished is not false then
        return case when has_finished then 'finished' else 'not_found' end;
    end if;
    insert into "evenkeel"._signal values (job_id, name, clock_timestamp(), value::json) on conflict do nothing;
    if not found then
        return coalesce(
            (select case when s.value is null then 'timed_out' else 'duplicate' end from "evenkeel"._signal s where s.job_id = job_id and s.name = name),
            'not_found');
    end if;
    perform "evenkeel"._stop_notifying() where not notify;
    perform "evenkeel"._wake_jobs_or_add_errands(array[job_id]);
    return 'delivered';
end $$;


--
-- Name: _sequence_head(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sequence_head(sequence bytea) RETURNS TABLE(job_id bigint)
    LANGUAGE sql STABLE
    AS $_$
    select s.job_id from "evenkeel"._sequence s where s.sequence = $1 order by s.waiting, s.job_id limit 1
$_$;


--
-- Name: _sequence_member(bytea, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sequence_member(sequence bytea, job_id bigint) RETURNS TABLE(place tid)
    LANGUAGE sql STABLE
    AS $_$
    select member.ctid from (values (false), (true)) state(waiting), lateral (
        select s.ctid from "evenkeel"._sequence s where s.sequence = $1 and s.waiting = state.waiting and s.job_id = $2 limit 1
    ) member
$_$;


--
-- Name: _sequence_of(text, text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sequence_of(queue text, group_key text, options jsonb) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select sha256(convert_to(
        queue || E'\t' || octet_length(group_key)::text || E'\t' || group_key || (options ->> 'sequence_key'), 'UTF8'))
$$;


--
-- Name: _set_accounts_asleep(evenkeel._claimer, double precision, text[], timestamp with time zone[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._set_accounts_asleep(claimer evenkeel._claimer, present double precision, keys text[], untils timestamp with time zone[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    update "evenkeel"._account a set vtime = coalesce(a.vtime, present - 1), wake_at = g.until
    from (select own.ctid, k.until from unnest(keys, untils) k(key, until), "evenkeel"._account_of(claimer.book, claimer.pool, k.key) own where own.has_jobs offset 0) g
    where a.ctid = g.ctid;
end $$;


--
-- Name: _set_deadlines(timestamp with time zone, bigint[], text[], timestamp with time zone[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._set_deadlines(now timestamp with time zone, ids bigint[], group_keys text[], run_ats timestamp with time zone[], options jsonb[]) RETURNS jsonb[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
begin
    options := array(
        select case when j.options ? 'deadline_ms'
            then j.options - 'deadline_ms'
                || jsonb_build_object('deadline', least(
                    greatest(j.run_at, now) + "evenkeel"._from_ms(j.options -> 'deadline_ms'), (j.options ->> 'deadline')::timestamptz))
            else j.options
        end
        from unnest(run_ats, options) j(run_at, options));

    insert into "evenkeel"._deadline (job_id, check_at, group_key)
    select j.id, (j.options ->> 'deadline')::timestamptz, j.group_key
    from unnest(ids, group_keys, options) j(id, group_key, options) where j.options ? 'deadline';
    return options;
end $$;


--
-- Name: _set_limits(text, evenkeel._scope, text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._set_limits(queue text, scope evenkeel._scope, name text, change jsonb) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    queue_id int := "evenkeel"._lock_limits(queue);
    was_undefined boolean := case when starts_with(queue, chr(1)) then not "evenkeel"._is_defined(queue_id) else false end;
    limits "evenkeel"._limit;
begin
    delete from "evenkeel"._limit l where l.queue_id = queue_id and l.scope = scope and l.name = name and not l.declared
    returning l.* into limits;
    limits := jsonb_populate_record(
        limits, change || jsonb_build_object('queue_id', queue_id, 'scope', scope, 'name', name, 'declared', false));
    -- A row that sets nothing is not kept.
    if jsonb_strip_nulls(to_jsonb(limits)) - '{queue_id,scope,name,declared}'::text[] <> '{}' then
        insert into "evenkeel"._limit select limits.*;
        if scope = 'tier' then
            perform "evenkeel"._raise_fault('set a tier''s limits', "evenkeel"._tiers_fault(queue));
        end if;
    end if;
    perform "evenkeel"._summarize_limits(queue_id);

    if was_undefined and "evenkeel"._is_defined(queue_id) then
        perform "evenkeel"._wake_if_resource(queue_id);
    end if;
    if limits.paused and scope = 'group' then
        return;
    end if;
    -- Resuming also ends a snooze.
    delete from "evenkeel"._snooze s where change -> 'paused' = 'null' and s.queue_id = queue_id and s.group_key = name;
    if scope = 'group' then
        perform "evenkeel"._wake_groups(queue, array[name]);
    else
        perform "evenkeel"._wake_if_resource(queue_id);
    end if;
end $$;


--
-- Name: _set_schedule(jsonb, timestamp with time zone, timestamp with time zone, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._set_schedule(definition jsonb, start timestamp with time zone, first_tick timestamp with time zone, notify boolean) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    longest_poll constant interval := '1 hour';
begin
    perform "evenkeel"._put_schedule(definition, null, start, first_tick);
    perform pg_notify("evenkeel"._channel(), 'poll')
    from "evenkeel"._schedule s
    where (s.group_key, s.name, s.declared) = (definition ->> 'group_key', definition ->> 'name', false)
        and notify and s.due_at - start < longest_poll;
end $$;


--
-- Name: _setting_fault(text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._setting_fault(name text, value jsonb) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select format('%s is %s, and must be %s', name, left(value::text, 100), rule.expected) from (
        select 'a whole number from 0 to 2147483646, or "unlimited"' where (name like '%concurrency' or name = 'max_waiting')
            and not (value = '"unlimited"' or value @? 'strict $ ? (@ >= 0 && @ <= 2147483646 && @ == @.floor())')
        union all select 'like {"claims": 600, "period_seconds": 60, "burst": 50}, or "unlimited". Claims and the optional burst are from 1 to 1000000000, '
            'and the period from 1 ms to 366 days' where name like '%rate' and not (value = '"unlimited"' or case when jsonb_typeof(value) = 'object' then
                value - '{claims,period_seconds,burst}'::text[] = '{}'
                and value @? 'strict $ ? (@.claims >= 1 && @.claims <= 1e9 && @.claims == @.claims.floor() && @.period_seconds >= 0.001 && @.period_seconds <= 31622400)'
                and coalesce(value -> 'burst', '1') @? 'strict $ ? (@ >= 1 && @ <= 1e9)' else false end)
        union all select 'a whole number from 1 to 1000' where name = 'weight' and not value @? 'strict $ ? (@ >= 1 && @ <= 1000 && @ == @.floor())'
        union all select 'true or false' where name = 'paused' and jsonb_typeof(value) <> 'boolean'
        union all select 'a number from 0 to 1000000000' where name = 'snooze_seconds' and not value @? 'strict $ ? (@ >= 0 && @ <= 1e9)'
    ) rule(expected) where value <> 'null'
$_$;


--
-- Name: _share_slots(evenkeel._round, record, record, integer, integer, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._share_slots(INOUT round evenkeel._round, next record, admitted record, want integer, spare integer, INOUT is_denied boolean, OUT quotas integer[], OUT jobs integer, OUT is_sated boolean, OUT seen text[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    size int := cardinality(next.keys);
    won record;
    -- The latest offers that won: of any group that was due, and of the ring. The last winner, if the ring's turn stops there.
    due_at float8;
    ring_at float8;
    last_key text;
begin
    if next.means is null and 0 < all(admitted.rooms) and (size >= want or 1 = all(admitted.rooms))
        and (least(size, want) <= spare or (0 < any(admitted.on_worker)) is not true)
    then
        -- What the offers come to when the ring's groups get one job each.
        jobs := least(size, want);
        quotas := array_fill(1, array[jobs]);
        last_key := next.keys[jobs];
        ring_at := case when jobs > 0 then 0 end;
        is_sated := size <= want and next.bound = 'infinity';
    elsif next.means is null and size = 1 and next.bound = 'infinity' then
        -- And when one group has the queue to itself.
        jobs := least(admitted.rooms[1], want, case when next.keys[1] <> '' then greatest(spare, 1 - coalesce(admitted.on_worker[1], 0), 0) end);
        is_denied := is_denied or jobs < least(admitted.rooms[1], want);
        quotas := array[jobs];
        ring_at := nullif(jobs, 0) - 1;
        is_sated := true;
    else
        won := "evenkeel"._take_offers(next.turns, admitted.rooms, admitted.weights, admitted.on_worker, next.bound, want, spare, is_denied);
        quotas := won.quotas;
        jobs := won.jobs;
        is_denied := won.is_denied;
        is_sated := won.is_sated;
        seen := won.seen;
        due_at := won.due_at;
        ring_at := won.ring_at;
        last_key := won.last_key;
    end if;

    if jobs = want and last_key is not null and (last_key <> next.ring_keys[cardinality(next.ring_keys)] or next.ring_end <> '') then
        round.vtime := round.vtime + ring_at;
        round.horizon := case when ring_at = 0 then round.horizon end;
        round.next_key := last_key || chr(1);
    elsif jobs = want and ring_at is null and coalesce(due_at, 0) <= 0 then
        -- Groups that lag have taken all, and the ring has yet to have its turn.
        return;
    elsif next.ring_end <> '' then
        round.next_key := next.ring_end;
    else
        round := "evenkeel"._next_round(round, greatest(ceil(due_at), ring_at + 1, (round.next_key <> '')::int));
    end if;
end $$;


--
-- Name: _sideline_held_groups(evenkeel._claimer, evenkeel._queue, double precision, text[], record); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sideline_held_groups(claimer evenkeel._claimer, q evenkeel._queue, present double precision, keys text[], admitted record) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    slow_since timestamptz := clock_timestamp() - "evenkeel"._slow_after();
    sleeping record;
begin
    if admitted.slow_keys is null and array_remove(admitted.held_untils, null) = '{}' then
        return 0;
    end if;
    select count(*) as groups, array_agg(g.key) as keys, array_agg(coalesce(g.until, 'infinity')) as untils into sleeping
    from unnest(keys, admitted.held_untils, admitted.concurrencies, admitted.running) g(key, until, concurrency, running)
    where case when g.until is not null then true when g.running >= g.concurrency then g.concurrency <= (
        select count(*) from (
            select from "evenkeel"._running r where r.group_key = g.key and r.queue_id = q.id and r.era >= q.first_era and r.started_at < slow_since
            for key share skip locked
        ) slow) end;
    perform "evenkeel"._set_accounts_asleep(claimer, present, sleeping.keys, sleeping.untils) where sleeping.groups > 0;
    return sleeping.groups;
end $$;


--
-- Name: _slow_after(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._slow_after() RETURNS interval
    LANGUAGE sql IMMUTABLE
    AS $$ select 25 * "evenkeel"._tick() * interval '1 second' $$;


--
-- Name: _snooze_group(text, text, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._snooze_group(queue text, group_key text, seconds double precision) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    locked_id int := "evenkeel"._lock_limits(queue);
begin
    insert into "evenkeel"._snooze values (locked_id, _snooze_group.group_key, clock_timestamp() + make_interval(secs => seconds));
end $$;


--
-- Name: _spare_awaited(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._spare_awaited(INOUT job_ids bigint[], OUT moved integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    held int[];
    kept bigint[];
begin
    moved := 0;
    if job_ids = '{}' then
        return;
    end if;
    -- Whoever had such a lock before this look has committed its edges for the statements after it.
    held := array(
        select l.objid::int from pg_locks l
        where l.locktype = 'advisory' and l.classid = '"evenkeel"._edge'::regclass and l.objsubid = 2
            and l.database = (select d.oid from pg_database d where d.datname = current_database()));
    job_ids := array(select j.id from unnest(job_ids) j(id) where "evenkeel"._purge_bucket(j.id) <> all(held));
    perform "evenkeel"._close_edges(job_ids);

    kept := array(select e.target_id from "evenkeel"._edge e where e.target_id = any(job_ids) and e.is_child);
    update "evenkeel"._finished j set kept_finished_at = j.finished_at, finished_at = '-infinity' where j.id = any(kept);
    job_ids := array(select unnest(job_ids) except select unnest(kept));
    update "evenkeel"._finished j set finished_at = j.kept_finished_at, kept_finished_at = null
    where j.id = any(array(select e.target_id from "evenkeel"._edge e where e.job_id = any(job_ids) and e.is_child)) and j.kept_finished_at is not null;
    get diagnostics moved = row_count;
    moved := moved + cardinality(kept);
end $$;


--
-- Name: _spent(evenkeel._rate, double precision, timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._spent(rate evenkeel._rate, spent double precision, spent_at timestamp with time zone, now timestamp with time zone) RETURNS double precision
    LANGUAGE sql STABLE
    AS $$
    select case when spent is null then 0 else
        greatest(least(spent, rate.burst) - greatest(date_part('epoch', now - spent_at), 0) * rate.claims / rate.period_seconds, 0) end
$$;


--
-- Name: _start_jobs(evenkeel._claimer, record, integer[], integer[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._start_jobs(INOUT claimer evenkeel._claimer, next record, quotas integer[], weights integer[], OUT ids bigint[], OUT groups text[], OUT has_set_aside boolean, OUT cut_key text, OUT batches evenkeel._batch[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    picks tid[];
    flows tid[];
    has_conditions boolean;
    has_uses boolean;
    kept record;
begin
    if next.have_flows or claimer.needs_floors then
        select * into picks, has_conditions, has_uses, flows from "evenkeel"._pick_across_flows(claimer, next.turns, quotas);
    else
        -- Without a merge or a floor, a pick costs two thirds.
        select array_agg(j.ctid), bool_or(j.has_conditions), bool_or(j.has_uses) into picks, has_conditions, has_uses
        from unnest(next.turns, quotas) g(place, key, lane, priority, floor, is_lone, lead, mean, is_quiet, quota), lateral (
            select j.ctid, "evenkeel"._has_conditions(j.options, j.rescues, j.payload) as has_conditions, j.options ? 'uses' as has_uses
            from "evenkeel"._ready j where j.lane = g.lane and (not g.is_lone or j.id = g.floor)
            order by j.priority desc, j.id limit g.quota for update skip locked
        ) j
        where g.quota > 0 and g.lane <> all(claimer.skipped);
    end if;
    if has_conditions then
        kept := "evenkeel"._filter_picks(claimer, picks);
        claimer := kept.claimer;
        select kept.picks, kept.has_set_aside, kept.cut_key into picks, has_set_aside, cut_key;
    end if;
    if claimer.batches is not null then
        kept := "evenkeel"._form_batches(claimer, picks, cut_key, has_set_aside);
        claimer := kept.claimer;
        picks := kept.picks;
        cut_key := kept.cut_key;
        has_set_aside := kept.has_set_aside;
        batches := kept.batches;
    end if;
    if has_uses and picks <> '{}' then
        kept := "evenkeel"._admit_uses(claimer, picks, next.keys, weights);
        claimer := kept.claimer;
        has_set_aside := has_set_aside or kept.picks <> picks;
        picks := kept.picks;
    end if;

    kept := "evenkeel"._move_to_running(claimer, picks, next.means);
    ids := kept.ids;
    groups := kept.groups;
    if flows is not null then
        has_set_aside := "evenkeel"._renew_flows(flows, claimer.asleep) or has_set_aside;
    end if;
end $$;


--
-- Name: _start_riders(evenkeel._claimer, evenkeel._queue, double precision, evenkeel._batch[], boolean, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._start_riders(INOUT claimer evenkeel._claimer, q evenkeel._queue, present double precision, batches evenkeel._batch[], has_group_rates boolean, most integer, OUT ids bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    batch "evenkeel"._batch;
    leader record;
    riders tid[];
    rule record;
    held record;
begin
    foreach batch in array batches loop
        riders := batch.riders[:coalesce(most - coalesce(cardinality(ids), 0), cardinality(batch.riders))];
        continue when (riders <> '{}') is not true;
        select r.ctid, r.group_key, r.options -> 'uses' as uses into leader from "evenkeel"._running r where r.id = any(array[batch.leader]);
        continue when not found;

        claimer.now := clock_timestamp();
        if has_group_rates then
            select * into rule from "evenkeel"._read_group_room(q, leader.group_key, claimer.now);
            if (rule.rate).claims is not null then
                riders := riders[:"evenkeel"._room(null, null, rule.rate, rule.spent, rule.throttled_until)];
            end if;
        end if;
        if leader.uses is not null and riders <> '{}' then
            riders := "evenkeel"._admit_riders(batch.leader, leader.uses, riders, claimer.now);
        end if;
        continue when riders = '{}';

        update "evenkeel"._running r set batch = r.id where r.ctid = leader.ctid;
        ids := ids || ("evenkeel"._move_to_running(claimer, riders, null, batch.leader)).ids;
        if has_group_rates then
            held := "evenkeel"._charge_buckets(q.id, array[leader.group_key], array[rule.rate], array[rule.spent], array[cardinality(riders)], claimer.now);
            if held.held_keys is not null then
                perform "evenkeel"._set_accounts_asleep(claimer, present, held.held_keys, held.held_untils);
                claimer.has_order := true;
            end if;
        end if;
    end loop;
end $$;


--
-- Name: _states(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._states() RETURNS TABLE(state text, stage text, has_run_at boolean)
    LANGUAGE sql STABLE
    AS $$
    values ('scheduled', 'scheduled', true), ('suspended', 'scheduled', false), ('ready', 'ready', true), ('running', 'running', true)
    union all select s.state::text, 'finished', true from unnest(enum_range(null::"evenkeel"._final_state)) s(state)
$$;


--
-- Name: _step_named(bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._step_named(job_id bigint, name text) RETURNS SETOF evenkeel._step
    LANGUAGE sql STABLE
    AS $_$
    select * from "evenkeel"._step s where s.job_id = $1 and s.name = $2 limit 1
$_$;


--
-- Name: _stop_group(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stop_group(group_key text) RETURNS integer[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    stopped_until timestamptz := (select stop.until from "evenkeel"._group_stop(group_key) stop);
    until timestamptz := clock_timestamp() + interval '1 minute';
    queue_ids int[];
begin
    if stopped_until > until - interval '10 seconds' then
        return '{}';
    end if;
    -- A queue that is being created would neither be seen here, nor see the stop.
    perform pg_advisory_xact_lock('"evenkeel"._snooze'::regclass::oid::int, 0);
    queue_ids := array(select q.id from "evenkeel"._queue q where not q.is_resource order by q.id);
    insert into "evenkeel"._snooze select q.id, group_key, until from unnest(queue_ids || 0) q(id);
    return case when stopped_until is null then queue_ids else '{}' end;
end $$;


--
-- Name: _stop_notifying(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stop_notifying() RETURNS text
    LANGUAGE sql
    AS $$
    select set_config('evenkeel' || '.notify', 'off', true)
$$;


--
-- Name: _store_error(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._store_error(error text) RETURNS bytea
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    hash bytea := sha256(convert_to(error, 'UTF8'));
begin
    perform from "evenkeel"._error e where e.hash = hash limit 1 for key share skip locked;
    if not found then
        insert into "evenkeel"._error values (hash, clock_timestamp() + interval '1 day', error);
    end if;
    return hash;
end $$;


--
-- Name: _store_large_payloads(timestamp with time zone, bigint[], text[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._store_large_payloads(created_at timestamp with time zone, ids bigint[], INOUT payloads text[], INOUT options jsonb[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
begin
    insert into "evenkeel"._payload (job_id, created_at, payload)
    select j.id, created_at, j.payload::json from (select unnest(ids), unnest(payloads)) j(id, payload)
    where octet_length(j.payload) > "evenkeel"._most_bytes_in_row();
    if found then
        select array_agg(case when not size.is_large then j.payload end),
            array_agg(case when size.is_large then coalesce(j.options, '{}') || jsonb_build_object('payload_bytes', size.bytes) else j.options end)
        into payloads, options
        from (select unnest(payloads), unnest(options)) j(payload, options),
            lateral (select octet_length(j.payload), octet_length(j.payload) > "evenkeel"._most_bytes_in_row()) size(bytes, is_large);
    end if;
end $$;


--
-- Name: _store_progress(bigint, bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._store_progress(job_id bigint, claim bigint, progress text) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
begin
    -- The lock keeps the job from ending, and being forgotten, before this commits. It does not wait, because
    -- the handler's own transaction may hold the row.
    perform from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim for key share skip locked;

    insert into "evenkeel"._progress as p
    select r.id, r.claim, progress::json from "evenkeel"._running r
    where r.id = any(array[job_id]) and r.claim = claim and r.options -> 'deleted' is null
    on conflict on constraint _progress_pkey do update set claim = excluded.claim, progress = excluded.progress
    where p.claim <= excluded.claim;
    return found or exists (select from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim);
end $$;


--
-- Name: _store_steps(bigint[], bigint[], text[], text[], text[], double precision[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._store_steps(job_ids bigint[], claims bigint[], names text[], kinds text[], step_values text[], seconds double precision[]) RETURNS text[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    answers text[];
begin
    perform "evenkeel"._commit_durably();
    with entries as materialized (
        -- The lock keeps the job from being rescued before this commits, and so the next attempt from missing the step.
        select e.*, clock_timestamp() as now, make_interval(secs => e.seconds) as span, e.name is not null and (
            select true from "evenkeel"._running r where r.id = any(array[e.job_id]) and r.claim = e.claim for key share skip locked) as is_held
        from unnest(job_ids, claims, names, kinds, step_values, seconds) e(job_id, claim, name, kind, value, seconds)
    ), stored as (
        insert into "evenkeel"._step (job_id, name, kind, claim, began_at, ended_at, until, value)
        select e.job_id, e.name, e.kind, e.claim, case when e.kind = 'step' then e.now - e.span else e.now end,
            case when e.kind in ('step', 'children') then e.now end, case when e.kind <> 'step' then e.now + e.span end, e.value::json
        from entries e where e.is_held
        on conflict do nothing
    )
    select array_agg(case
        when e.name is null then coalesce((select 'found' from "evenkeel"._step s where s.job_id = e.job_id and s.name > '' limit 1), 'stored')
        when e.is_held is null then coalesce((select 'busy' from "evenkeel"._running r where r.id = any(array[e.job_id]) and r.claim = e.claim), 'stale')
        when e.kind = 'signal' then coalesce((select 'found' from "evenkeel"._signal s where s.job_id = e.job_id and s.name = e.name), 'stored')
        else 'stored'
    end) into answers from entries e;
    return answers;
end $$;


--
-- Name: _stored_at(evenkeel._step); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stored_at(step evenkeel._step) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when step.kind = 'step' then step.ended_at else step.began_at end
$$;


--
-- Name: _stored_setting(text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stored_setting(name text, value jsonb) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
    select case
        when value in ('null', 'false') then 'null'
        when name = 'rate' then (
            select jsonb_build_object('claims', r.claims::int, 'period_seconds', r.seconds,
                'burst', coalesce((value -> 'burst')::float8, least(greatest(r.claims / r.seconds / 10, 1), 1e9)))
            from (select coalesce((value -> 'claims')::float8, 2147483647), coalesce((value -> 'period_seconds')::float8, 1)) r(claims, seconds))
        when value = '"unlimited"' then '2147483647'
        when name = 'paused' then value
        else to_jsonb(value::numeric::int)
    end
$$;


--
-- Name: _stored_uses(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stored_uses(uses jsonb) RETURNS jsonb
    LANGUAGE sql IMMUTABLE STRICT
    AS $$
    select jsonb_agg(to_jsonb(merged) order by merged.resource, merged.key)
    from (
        select u.resource collate "C" as resource, coalesce(u.key, '*') collate "C" as key, sum(greatest(u.cost, 1)::bigint) as cost
        from jsonb_to_recordset(nullif(uses, 'null')) u(resource text, key text, cost numeric)
        group by 1, 2
    ) merged
$$;


--
-- Name: _stream(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stream(queue text, kind text) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select int8send(hashtextextended(kind, hashtextextended(queue, 0)))
$$;


--
-- Name: _streams_by_group(bytea[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._streams_by_group(streams bytea[], groups integer) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
declare
    most_lanes bigint := least(cardinality(streams)::bigint * groups / 10, 100000);
begin
    if (cardinality(streams) > 16 and most_lanes >= cardinality(streams)) is not true then
        return null;
    end if;
    return (
        select case when sum(g.lanes) <= most_lanes then jsonb_object_agg(g.group_key, g.streams::text) end
        from (
            select lane.group_key, array_agg(lane.stream) as streams, count(*) as lanes from (
                select hop.group_key, s.stream from unnest(streams) s(stream), lateral (
                    with recursive hop(group_key, next_lane) as (
                        select null::text collate "C", s.stream
                        union all
                        select j.group_key, "evenkeel"._past_lane(s.stream, j.group_key) from hop, lateral (
                            select j.lane, j.group_key from "evenkeel"._ready j where j.lane >= hop.next_lane order by j.lane limit 1
                        ) j
                        where j.lane < "evenkeel"._past_stream(s.stream)
                    )
                    select hop.group_key from hop offset 1
                ) hop
                limit most_lanes + 1
            ) lane group by lane.group_key
        ) g);
end $$;


--
-- Name: _streams_in_use(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._streams_in_use(queue text) RETURNS evenkeel._queue_streams
    LANGUAGE sql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $_$
    select $1, array_agg(s.stream), array_agg(s.stream) filter (where s.stream = "evenkeel"._stream(s.queue, s.kind))
    from "evenkeel"._ready_streams() s where s.queue = $1
$_$;


--
-- Name: _streams_of_group(bytea[], jsonb, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._streams_of_group(streams bytea[], by_group jsonb, group_key text) RETURNS bytea[]
    LANGUAGE sql STABLE
    AS $$
    select case when by_group is null then streams else (by_group ->> group_key)::bytea[] end
$$;


--
-- Name: _summarize_limits(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._summarize_limits(queue_id integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    unlimited constant int := 2147483647;
    stored "evenkeel"._queue := (select summary from "evenkeel"._queue summary where summary.id = queue_id);
    q "evenkeel"._queue := stored;
    whole record;
begin
    select bool_or(l.paused) is true as paused,
        nullif((array_agg(l.concurrency order by l.declared) filter (where l.concurrency is not null))[1], unlimited) as concurrency,
        "evenkeel"._unless_unlimited((array_agg(l.rate order by l.declared) filter (where l.rate is not null))[1]) as rate
    into whole
    from "evenkeel"._limit l where l.queue_id = queue_id and l.scope = 'queue';

    select array_agg(t.name), array_agg(t.concurrency), array_agg(t.rate), array_agg(t.weight)
    into q.tiers, q.tier_concurrencies, q.tier_rates, q.tier_weights
    from (
        select tier.name, best.*
        from unnest(array[''] || array(
            select distinct l.name from "evenkeel"._limit l where l.queue_id = queue_id and l.scope = 'tier' order by l.name
        )) tier(name), lateral (
            select coalesce((array_agg(l.concurrency) filter (where l.concurrency is not null))[1], unlimited) as concurrency,
                "evenkeel"._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null))[1]) as rate,
                coalesce((array_agg(l.weight) filter (where l.weight is not null))[1], 1) as weight
            from "evenkeel"._limits_by_rank(queue_id, false, tier.name, null) l
        ) best
    ) t;

    q.paused := whole.paused;
    q.concurrency := whole.concurrency;
    q.rate := whole.rate;
    q.all_capped := q.all_capped and q.concurrency is not null;
    q.has_groups := (select true from "evenkeel"._limit l where l.queue_id = queue_id and l.scope = 'group' order by l.name limit 1) is true;

    if q is distinct from stored then
        update "evenkeel"._queue summary set
            paused = q.paused, concurrency = q.concurrency, rate = q.rate, all_capped = q.all_capped,
            tiers = q.tiers, tier_concurrencies = q.tier_concurrencies, tier_rates = q.tier_rates, tier_weights = q.tier_weights,
            has_groups = q.has_groups
        where summary.id = queue_id;
    end if;
    if (q.tiers, q.tier_concurrencies, q.tier_rates) is distinct from (stored.tiers, stored.tier_concurrencies, stored.tier_rates) then
        perform "evenkeel"._wake_groups(q.name, null);
    end if;
end $$;


--
-- Name: _take_key(bytea, bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_key(key bytea, job_id bigint, options jsonb) RETURNS evenkeel._key_holder
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    period interval := "evenkeel"._from_ms(options -> 'unique_for_ms');
    held_until text := case when period is not null then 'time' else coalesce(options ->> 'unique_until', 'started') end;
    lasts interval := coalesce(period, '1 day');
    -- A period counts from a schedule's tick, or a tick that fires sooner after its time than the last would be a duplicate.
    tick timestamptz := to_timestamp((options -> 'tick_us')::float8 / 1e6);
    taken "evenkeel"._unique;
    holder record;
    holds boolean;
    locked "evenkeel"._key_holder;
    taker constant "evenkeel"._key_holder := (job_id, null, null, null);
begin
    loop
        insert into "evenkeel"._unique values (key, job_id, held_until, coalesce(tick, clock_timestamp()) + lasts) on conflict do nothing;
        if found then
            return taker;
        end if;
        select * into taken from "evenkeel"._unique u where u.key = key for update;
        exit when found;
    end loop;

    -- The lock misses a job that has moved on since it was located.
    loop
        select * into holder from "evenkeel"._locate_job(taken.job_id);
        holds := case
            when taken.held_until = 'time' then taken.check_at > coalesce(tick, clock_timestamp())
            when holder.state is null then false
            when holder.state = 'running' then taken.held_until = 'finished' and exists (
                -- One that is being stopped, or has completed in its transaction, will not do the duplicate's work.
                select from "evenkeel"._running r
                where r.id = any(array[taken.job_id]) and not r.cancelling
                    and not exists (select from "evenkeel"._completion c where c.job_id = r.id))
            when (holder.options ->> 'deadline')::timestamptz <= clock_timestamp() then false
            else taken.held_until = 'finished' or (holder.attempt = 0 and not "evenkeel"._has_stepped(taken.job_id, null))
        end;
        exit when not holds or holder.state is null or holder.state = 'running';
        -- No debounce may swap the payload under stored steps.
        exit when options ? 'debounce_ms' and "evenkeel"._has_stepped(taken.job_id, null);

        -- The weakest lock that keeps a claim off.
        if holder.state = 'ready' then
            select j.id, 'ready', j.queue, j.kind into locked from "evenkeel"._ready j where j.ctid = holder.place for key share;
        else
            select j.id, 'scheduled', j.queue, j.kind into locked from "evenkeel"._scheduled j where j.ctid = holder.place for key share;
        end if;
        if locked.id = taken.job_id then
            return locked;
        end if;
    end loop;

    if holds then
        return (taken.job_id, null, null, null)::"evenkeel"._key_holder;
    end if;
    update "evenkeel"._unique u set job_id = job_id, held_until = held_until, check_at = coalesce(tick, clock_timestamp()) + lasts
    where u.key = key;
    return taker;
end $$;


--
-- Name: _take_keys(bytea[], bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_keys(keys bytea[], job_id bigint, options jsonb) RETURNS evenkeel._key_holder
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    holder "evenkeel"._key_holder;
begin
    for place in 1 .. cardinality(keys) loop
        holder := "evenkeel"._take_key(keys[place], job_id, options);
        if holder.id <> job_id then
            if place > 1 then
                delete from "evenkeel"._unique u where u.key = any(keys[:place - 1]);
            end if;
            exit;
        end if;
    end loop;
    return holder;
end $$;


--
-- Name: _take_offers(evenkeel._turn[], integer[], integer[], integer[], double precision, integer, integer, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_offers(turns evenkeel._turn[], rooms integer[], weights integer[], on_worker integer[], bound double precision, want integer, spare integer, INOUT is_denied boolean, OUT quotas integer[], OUT jobs integer, OUT is_sated boolean, OUT seen text[], OUT due_at double precision, OUT ring_at double precision, OUT last_key text) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    -- The further offers of groups that have won, in order: their times, and whose they are.
    ats float8[] := '{}';
    whose int[] := '{}';
    fresh int := 1;
    place int;
    turn "evenkeel"._turn;
    at float8;
    charge float8;
    behind int;
begin
    quotas := array_fill(0, array[cardinality(rooms)]);
    jobs := 0;
    is_sated := bound = 'infinity';
    while jobs < want and (fresh <= cardinality(rooms) or ats <> '{}') loop
        turn := turns[fresh];
        at := coalesce(turn.lead, 0);
        if ats[1] < at or turn.key is null then
            at := ats[1];
            place := whose[1];
            turn := turns[place];
            ats := ats[2:];
            whose := whose[2:];
        else
            place := fresh;
            fresh := fresh + 1;
            seen := case when turn.lead <= bound or (turn.lead is not null and rooms[place] = 0) then seen || turn.key else seen end;
            continue when rooms[place] = 0;
        end if;
        exit when at > bound and not is_denied;
        if (jobs >= spare and turn.key <> '' and quotas[place] + coalesce(on_worker[place], 0) > 0) or (is_denied and not turn.is_quiet) then
            is_denied := true;
            is_sated := false;
            continue;
        end if;

        jobs := jobs + 1;
        quotas[place] := quotas[place] + 1;
        due_at := case when is_denied then due_at else greatest(due_at, at) end;
        if turn.lead is null and (quotas[place] = 1 or coalesce(weights[place], 1) = 1) then
            ring_at := at;
            last_key := turn.key;
        elsif at > ring_at then
            last_key := null;
        end if;
        if quotas[place] < rooms[place] and not turn.is_lone then
            charge := "evenkeel"._charge_of(turn.mean, coalesce(weights[place], 1));
            at := "evenkeel"._charged_from(turn.lead, charge) + quotas[place] * charge;
            behind := width_bucket(at, ats);
            ats := ats[:behind] || at || ats[behind + 1:want];
            whose := whose[:behind] || place || whose[behind + 1:want];
        end if;
    end loop;
end $$;


--
-- Name: _take_turns(evenkeel._claimer, evenkeel._queue, evenkeel._round, integer, integer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_turns(INOUT claimer evenkeel._claimer, q evenkeel._queue, round evenkeel._round, want integer, spare integer, rate_room integer, OUT ids bigint[], OUT is_denied boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    at_first "evenkeel"._round := round;
    next record;
    admitted record;
    shared record;
    started record;
    settled record;
    ridden record;
    jobs int;
    -- Groups in the order that get nothing more from this claim.
    passed text[];
    blocked int := 0;
    put_to_sleep int := 0;
    has_rivals boolean := round.next_key <> '';
    -- Whether anything has changed since the ring last began a round in this claim.
    has_moved boolean := has_rivals;
begin
    is_denied := false;
    for pass in 0 .. 64 loop
        if pass = 64 or put_to_sleep >= 4096 then
            claimer.has_more := true;
            exit;
        elsif claimer.has_mail then
            claimer := ("evenkeel"._read_mail(claimer, q)).claimer;
            has_moved := true;
        end if;
        -- Looking further ahead after each blocked group keeps the number of passes small.
        next := "evenkeel"._next_turns(claimer, round, want + 1 + least(blocked, 2048), passed, is_denied);
        if next.keys = '{}' then
            exit when round.next_key = '';
            round := "evenkeel"._next_round(round, 1);
            exit when not has_moved;
            has_moved := false;
            continue;
        end if;
        has_rivals := has_rivals or next.keys[2] is not null;
        claimer.now := clock_timestamp();
        admitted := "evenkeel"._admit(q, next.keys, claimer.now, claimer.worker_id, claimer.group_slots);

        if round.rivals_since is not null and (admitted.slow_keys is not null or '' = any(next.keys)) then
            if "evenkeel"._charge_overruns(claimer, q, round, admitted.slow_keys || case when '' = any(next.keys) then '{""}'::text[] end) then
                claimer.has_order := true;
                continue;
            end if;
        end if;
        if 0 = any(admitted.rooms) then
            blocked := blocked + cardinality(array_positions(admitted.rooms, 0));
            put_to_sleep := put_to_sleep + "evenkeel"._sideline_held_groups(claimer, q, round.vtime, next.keys, admitted);
            claimer.has_order := claimer.has_order or put_to_sleep > 0;
        end if;

        shared := "evenkeel"._share_slots(round, next, admitted, want, spare, is_denied);
        jobs := 0;
        if shared.jobs > 0 then
            started := "evenkeel"._start_jobs(claimer, next, shared.quotas, admitted.weights);
            claimer := started.claimer;
            jobs := coalesce(cardinality(started.ids), 0);
            ids := ids || started.ids;
            want := want - jobs;
            if jobs < shared.jobs or claimer.asleep <> '{}' or not next.are_plain or admitted.weights is not null or admitted.rates is not null then
                settled := "evenkeel"._charge_accounts(claimer, round.vtime, next, admitted, shared.quotas, jobs < shared.jobs, started);
                claimer := settled.claimer;
                has_moved := has_moved or started.has_set_aside is true or settled.dry > 0;
                shared.is_sated := settled.dry = cardinality(next.keys) and next.bound = 'infinity' or shared.is_sated and jobs = shared.jobs;
                shared.seen := case when started.has_set_aside is not true then shared.seen end;
            end if;
            if started.batches is not null and jobs > 0 then
                ridden := "evenkeel"._start_riders(claimer, q, round.vtime, started.batches, admitted.rates is not null, rate_room - cardinality(ids));
                claimer := ridden.claimer;
                ids := ids || ridden.ids;
                want := least(want, rate_room - cardinality(ids));
            end if;
            if started.cut_key is not null then
                if started.cut_key = any(next.ring_keys) then
                    round.next_key := started.cut_key;
                    round.vtime := round.vtime + coalesce(cardinality(array_positions(started.groups, started.cut_key)), 0);
                end if;
                claimer.has_more := true;
                exit;
            end if;
        end if;
        round := shared.round;
        spare := spare - jobs;
        -- Groups that ran dry may have left some of it after all.
        is_denied := shared.is_denied and spare <= 0;
        exit when want = 0 or (shared.is_sated and not claimer.has_mail);

        passed := case when jobs = 0 then passed || shared.seen else passed end;
        has_moved := has_moved or jobs > 0 or shared.seen is not null or claimer.has_mail;
        if round.next_key = '' then
            if not has_moved then
                exit when next.means is null or is_denied;
                -- The ring had nothing to start, so the present moves on to the first group in debt.
                round.vtime := round.vtime + greatest(ceil((select min(t.lead) from unnest(next.turns) t)) - 1, 0);
            end if;
            has_moved := false;
        end if;
    end loop;

    -- Time that nobody else wants is not charged.
    round.rivals_since := case when has_rivals and (want = 0 or is_denied or claimer.has_more) then coalesce(round.rivals_since, claimer.now) end;
    -- Virtual time matters only to accounts that have one.
    if round.next_key <> at_first.next_key or (round.rivals_since is null) <> (at_first.rivals_since is null)
        or (round.vtime <> at_first.vtime and (claimer.has_order or claimer.any_left_ring or round.next_key <> ''))
    then
        update "evenkeel"._round r set vtime = round.vtime, next_key = round.next_key, rivals_since = round.rivals_since,
            horizon = case when round.next_key <> '' then coalesce(round.horizon, pg_sequence_last_value('"evenkeel"._job_id')) end
        where r.book = round.book and r.kinds_hash = round.kinds_hash;
    end if;
end $$;


--
-- Name: _tick(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._tick() RETURNS double precision
    LANGUAGE sql IMMUTABLE
    AS $$ select 0.004::float8 $$;


--
-- Name: _tier_info(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._tier_info(tier text) RETURNS TABLE(members bigint, lower_bounds text[], queues text[])
    LANGUAGE sql STABLE ROWS 1
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $_$
    select least(count(*), 100000), case when count(*) > 100000 then '{members}' else '{}' end::text[],
        array(select q.name from "evenkeel"._queue q where $1 = any(q.tiers) and not q.is_resource order by q.name)
    from (select from "evenkeel"._tier_member m where m.tier = $1 limit 100001) m
$_$;


--
-- Name: _tier_names(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._tier_names() RETURNS TABLE(name text)
    LANGUAGE sql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
    with recursive assigned(tier) as (
        select '' collate "C"
        union all
        select (select m.tier from "evenkeel"._tier_member m where m.tier > hop.tier order by m.tier limit 1)
        from assigned hop where hop.tier is not null
    )
    select a.tier from assigned a where a.tier <> ''
    union select unnest(q.tiers[2:]) from "evenkeel"._queue q
$$;


--
-- Name: _tiers_fault(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._tiers_fault(queue text) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select format(
        '%s would have limits for %s tiers, and the limit is 100. Clear or forget those that are no longer used',
        "evenkeel"._owner_in_words($1), count(*))
    from (
        select l.name from "evenkeel"._queue q join "evenkeel"._limit l on l.queue_id = q.id
        where q.name = $1 and l.scope = 'tier' and not l.declared
        union select d.name from "evenkeel"._declared d where d.queue = $1 and d.scope = 'tier'
    ) tiers
    having count(*) > 100
$_$;


--
-- Name: _time_out_signals(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._time_out_signals(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    SET lock_timeout TO '1ms'
    AS $$
declare
    now timestamptz := clock_timestamp();
    overdue record;
    undecided bigint[];
begin
    for overdue in
        select j.id, s.name from "evenkeel"._scheduled j, jsonb_array_elements_text(j.options -> 'waits') w(name), "evenkeel"._step_named(j.id, w.name) s
        where j.id = any(job_ids) and s.kind = 'signal' and s.until <= now
    loop
        begin
            insert into "evenkeel"._signal values (overdue.id, overdue.name, now, null) on conflict do nothing;
        exception when lock_not_available then
            undecided := undecided || overdue.id;
        end;
    end loop;
    return undecided;
end $$;


--
-- Name: _to_ms(interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._to_ms(span interval) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT
    AS $$
    select greatest(extract(epoch from least(span, '100 years')) * 1000, 1)::bigint
$$;


--
-- Name: _try_lock_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._try_lock_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
begin
    return array(select j.id from "evenkeel"._scheduled j where j.id = any(job_ids) order by j.id for update skip locked)
        || array(
            select j.id from "evenkeel"._ready j
            where j.ctid = any(array(select r.place from unnest(job_ids) named(id), "evenkeel"._ready_row(named.id) r))
            for update skip locked)
        || array(select j.id from "evenkeel"._running j where j.id = any(job_ids) order by j.id for no key update skip locked)
        || array(select j.id from "evenkeel"._finished j where j.id = any(job_ids) order by j.id for update skip locked);
end $$;


--
-- Name: _try_lock_worker(bigint, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._try_lock_worker(worker_id bigint, shared boolean) RETURNS boolean
    LANGUAGE sql
    AS $$
    select case when shared
        then pg_try_advisory_xact_lock_shared('"evenkeel"._worker'::regclass::oid::int, (worker_id % 2147483647)::int)
        else pg_try_advisory_xact_lock('"evenkeel"._worker'::regclass::oid::int, (worker_id % 2147483647)::int)
    end
$$;


--
-- Name: _try_queue_id(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._try_queue_id(queue text) RETURNS integer
    LANGUAGE plpgsql
    SET lock_timeout TO '250ms'
    AS $$
begin
    return "evenkeel"._queue_id(queue);
exception when lock_not_available then
    return null;
end $$;


--
-- Name: _try_rescue_worker(bigint, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._try_rescue_worker(worker_id bigint, INOUT seen timestamp with time zone, OUT status text) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    worker "evenkeel"._worker := (select w from "evenkeel"._worker w where w.id = worker_id);
    is_overdue boolean := clock_timestamp() > worker.expires_at - worker.lease + worker.lease / 5;
    is_new boolean := seen is null;
begin
    seen := coalesce(seen, worker.expires_at);
    -- The lock waits for a renewal that is under way.
    if is_overdue then
        select * into worker from "evenkeel"._worker w where w.id = worker_id for no key update;
    end if;
    status := case
        when worker.id is null then case when is_new then 'not_found' else 'rescued' end
        when worker.dead then 'rescued'
        when worker.expires_at <> seen then 'alive'
        when is_overdue then 'rescued'
        else 'silent' end;
    if status = 'rescued' then
        perform "evenkeel"._commit_durably(), "evenkeel"._declare_dead(array[worker_id]);
    end if;
end $$;


--
-- Name: _unique_fault(text, text, interval, interval, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._unique_fault(unique_key text, unique_until text, unique_for interval, debounce interval, max_wait interval) RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select case
        when unique_key is null and num_nonnulls(unique_until, unique_for, debounce, max_wait) > 0 then
            'unique_until, unique_for, debounce and max_wait need a unique_key'
        when num_nonnulls(unique_until, unique_for, debounce) > 1 then
            'pass only one of unique_until, unique_for and debounce'
        when unique_until not in ('started', 'finished') then
            format('unique_until is %L, and must be ''started'' or ''finished''', left(unique_until, 100))
        when unique_for < interval '1 millisecond' then
            'unique_for must be at least 1 ms'
        when (debounce is null) <> (max_wait is null) then
            'debounce and max_wait go together: max_wait bounds how long duplicates can put the job off'
        when debounce < interval '1 millisecond' then
            'debounce must be at least 1 ms'
        when max_wait < debounce then
            format('max_wait is %s, and must be at least the debounce of %s', max_wait, debounce)
        else "evenkeel"._key_fault('unique', unique_key)
    end
$$;


--
-- Name: _unless_unlimited(evenkeel._rate); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._unless_unlimited(rate evenkeel._rate) RETURNS evenkeel._rate
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when rate.claims < 2147483647 then rate end
$$;


--
-- Name: _unmoved_member(text, text, text, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._unmoved_member(queue text, kind text, group_key text, options jsonb) RETURNS bigint
    LANGUAGE sql STABLE
    AS $_$
    select s.job_id
    from "evenkeel"._kind_move m, lateral (
        select s.job_id from "evenkeel"._sequence s where s.sequence = "evenkeel"._sequence_of(m.queue, $3, $4) order by s.waiting, s.job_id offset 0
    ) s, "evenkeel"._job_row(s.job_id) j
    where m.to_queue = $1 and m.kind = $2 and "evenkeel"._moved_to(m.queue, j.kind) = $1 limit 1
$_$;


--
-- Name: _unread_mail(evenkeel._queue); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._unread_mail(q evenkeel._queue) RETURNS TABLE(place tid, xid xid8, entries integer)
    LANGUAGE sql STABLE
    AS $$
    select m.ctid, m.xid, m.entries
    from (select unnest(case when q.mail_server_started_at = pg_postmaster_start_time() then q.mail_xids else '{0}' end)) first(xid), lateral (
        select m.ctid, m.xid, m.entries from "evenkeel"._mail m
        where m.queue = q.name and m.xid between first.xid and case when first.xid < q.mail_xids[cardinality(q.mail_xids)]
            and q.mail_server_started_at = pg_postmaster_start_time() then first.xid else '9223372036854775807' end
        order by m.xid offset 0
    ) m
$$;


--
-- Name: _use_fault(bigint, bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._use_fault(job_id bigint, claim bigint, resource text) RETURNS text
    LANGUAGE sql STABLE
    AS $_$
    select format('job %s does not use the resource %s', r.id, to_json(resource)) from "evenkeel"._running r
    where r.id = any(array[job_id]) and r.claim = $2
        and (r.options -> 'uses' @> jsonb_build_array(jsonb_build_object('resource', resource))) is not true
$_$;


--
-- Name: _uses_fault(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._uses_fault(uses jsonb) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $_$
declare
    shape constant text := 'write uses as [{"resource": "tokens", "key": "acme", "cost": 900}], where the key and the cost are optional';
    used jsonb;
    fault text;
begin
    if uses is null or uses = 'null' then
        return null;
    elsif jsonb_typeof(uses) <> 'array' or uses @? 'strict $[*] ? (@.type() != "object")' then
        return 'the uses are not an array of objects: ' || shape;
    end if;
    for used in select jsonb_array_elements(uses) loop
        fault := coalesce(
            (select format('a use has the unknown field %s: %s', to_json(f.name), shape)
                from jsonb_object_keys(used - '{resource, key, cost}'::text[]) f(name) limit 1),
            case when jsonb_typeof(used -> 'resource') is distinct from 'string' then 'a use names no resource: ' || shape end,
            "evenkeel"._name_fault('resource', used ->> 'resource'),
            case when jsonb_typeof(used -> 'key') not in ('string', 'number', 'null') then
                format('the %s resource key is neither a string nor a number', used -> 'resource') end,
            "evenkeel"._key_fault((used -> 'resource')::text || ' resource', used ->> 'key'),
            "evenkeel"._cost_fault(used ->> 'resource', used -> 'cost'));
        if fault is not null then
            return fault;
        end if;
    end loop;

    uses := "evenkeel"._stored_uses(uses);
    if jsonb_array_length(uses) > 16 then
        return format('the job uses %s keys of resources, and the limit is 16', jsonb_array_length(uses));
    end if;
    return (select min("evenkeel"._cost_fault(u.merged ->> 'resource', u.merged -> 'cost')) from jsonb_array_elements(uses) u(merged));
end $_$;


--
-- Name: _utc_day(timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._utc_day(at timestamp with time zone) RETURNS date
    LANGUAGE sql IMMUTABLE
    AS $_$
    select ($1 at time zone 'UTC')::date
$_$;


--
-- Name: _wait_reasons(bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wait_reasons(job_id bigint, waits jsonb) RETURNS TABLE(reason text, details jsonb)
    LANGUAGE sql STABLE
    AS $_$
    select case s.kind when 'sleep' then 'sleeping' when 'after' then 'awaiting_prerequisites' else 'awaiting_' || s.kind end,
        case when s.kind in ('sleep', 'signal') then jsonb_build_object('name', s.name, 'until', s.until) else jsonb_build_object(
            'name', nullif(s.name, ''), 'total', s.edges, 'unfinished', (select count(*) from "evenkeel"._open_edges($1, s.name, s.edges)),
            'jobs', array(select e.target_id from "evenkeel"._open_edges($1, s.name, 20) e order by 1))
        end
    from (select jsonb_array_elements_text(waits) limit 20) w(name), "evenkeel"._step_named($1, w.name) s
$_$;


--
-- Name: _waiter_of(bytea, integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._waiter_of(lane bytea, resource_id integer, key text) RETURNS TABLE(ctid tid, cost integer, vtime double precision, granted_until timestamp with time zone)
    LANGUAGE sql STABLE
    AS $_$
    select w.ctid, w.cost, w.vtime, w.granted_until from "evenkeel"._waiter w where w.lane = $1 and w.resource_id + 0 = $2 and w.key = $3 limit 1
$_$;


--
-- Name: _waiting_flows(integer, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._waiting_flows(resource_id integer, key text, cap integer) RETURNS TABLE(flows bigint, lower_bounds text[])
    LANGUAGE sql STABLE
    AS $_$
    select least(count(distinct w.lane) filter (where w.granted_until is null and exists (select from "evenkeel"._first_in(w.lane))), cap),
        case when count(*) > cap then '{waiting_flows}' else '{}' end::text[]
    from (
        (select w.lane, w.granted_until from "evenkeel"._waiter w where $2 is null and w.resource_id = $1 order by w.key limit cap + 1)
        union all
        (select w.lane, w.granted_until from "evenkeel"._waiter w where w.resource_id = $1 and w.key = $2 order by w.vtime limit cap + 1)
    ) w
$_$;


--
-- Name: _waiting_in(text, bytea[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._waiting_in(queue text, streams bytea[], group_key text) RETURNS SETOF boolean
    LANGUAGE sql STABLE
    AS $_$
    select true from unnest(streams) s(stream), lateral (
        select from "evenkeel"._ready j where j.lane between "evenkeel"._lane(s.stream, $3) and "evenkeel"._past_lane(s.stream, $3) order by j.lane
    ) j
    union all
    select true from "evenkeel"._scheduled_in($1, $3, null) j where not j.is_suspended
$_$;


--
-- Name: _wake_due_groups(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_due_groups(book bigint) RETURNS void
    LANGUAGE plpgsql
    AS $_$
declare
    now timestamptz := clock_timestamp();
begin
    update "evenkeel"._account a set wake_at = null where a.ctid = any(array(
        select due.ctid from "evenkeel"._account due where due.book = $1 and due.vtime is not null and due.has_jobs and due.wake_at <= now
        order by due.wake_at limit 2000));
end $_$;


--
-- Name: _wake_flows(tid[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_flows(waiters tid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    queues int;
begin
    with flows as materialized (
        select w.ctid as place, j.queue, (w.lane, j.kind, w.group_key, j.priority, 0, false)::"evenkeel"._arrival as arrival
        from "evenkeel"._waiter w left join lateral (select * from "evenkeel"._ready j where j.lane = w.lane order by j.priority desc, j.id limit 1) j on true
        where w.ctid = any(waiters)
    ), sent as (
        insert into "evenkeel"._mail (queue, entries, arrivals)
        select f.queue, count(*), array_agg(f.arrival) from flows f where f.queue is not null group by f.queue returning queue
    ), gone as (
        -- A flow whose jobs are gone must not keep room.
        delete from "evenkeel"._waiter w where w.ctid = any(array(select f.place from flows f where f.queue is null)) returning w.*
    ), rechecks as (
        insert into "evenkeel"._recheck (queue_id, resource_id, keys, due_at)
        select w.queue_id, w.resource_id, array_agg(w.key), clock_timestamp() from gone w group by w.queue_id, w.resource_id returning queue_id
    )
    select count("evenkeel"._announce(told.queue)) into queues
    from (table sent union all select (select q.name from "evenkeel"._queue q where q.id = r.queue_id) from rechecks r) told;
end $$;


--
-- Name: _wake_groups(text, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_groups(queue text, group_keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    q "evenkeel"._queue := (select stored from "evenkeel"._queue stored where stored.name = queue);
begin
    if q.is_resource then
        perform "evenkeel"._wake_lines(q.id, group_keys);
    elsif group_keys is null then
        update "evenkeel"._account a set wake_at = null where a.book = q.book and a.vtime is not null and a.has_jobs and a.wake_at is not null;
    else
        update "evenkeel"._account a set wake_at = null
        where a.ctid = any(array(select s.place from "evenkeel"._accounts_of(q.book, group_keys) s where s.has_jobs and s.wake_at is not null));
    end if;
end $$;


--
-- Name: _wake_if_resource(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_if_resource(queue_id integer) RETURNS void
    LANGUAGE sql
    AS $$
    select "evenkeel"._wake_groups(q.name, null) from "evenkeel"._queue q where q.id = queue_id and q.is_resource
$$;


--
-- Name: _wake_jobs(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_jobs(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    now timestamptz := clock_timestamp();
    woken bigint[];
    due bigint[];
begin
    -- A wait that a failover has lost counts as over, so that the handler begins it again.
    woken := array(
        select j.id from "evenkeel"._scheduled j
        where j.id = any(job_ids) and (
            select true from jsonb_array_elements_text(j.options -> 'waits') w(name)
            -- The end of every child leads here, and an open edge is the cheapest answer.
            where case when (select true from "evenkeel"._open_edges(j.id, w.name, 1)) then false
                else (select "evenkeel"._is_over(s, now) from "evenkeel"._step_named(j.id, w.name) s) is not false end
            limit 1));
    if woken = '{}' then
        return woken;
    end if;

    -- A job with prerequisites may also have a time of its own.
    with started as (
        update "evenkeel"._step s set ended_at = coalesce(s.ended_at, now) where s.job_id = any(woken) and s.name = '' returning s.job_id, s.until
    ), scheduled as (
        update "evenkeel"._scheduled j
        set options = j.options || '{"waits": []}', run_at = greatest(now, (select s.until from started s where s.job_id = j.id))
        where j.id = any(woken) returning j.id, j.queue, j.run_at
    ), announced as materialized (
        select j.id, j.run_at, case when j.run_at > now then "evenkeel"._announce_due(j.queue, j.run_at) end from scheduled j
    )
    select array_agg(j.id) into due from announced j where j.run_at <= now;
    perform "evenkeel"._make_ready(due), "evenkeel"._drop_errands(woken, '{wake}');
    return woken;
end $$;


--
-- Name: _wake_jobs_or_add_errands(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_jobs_or_add_errands(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    held bigint[] := '{}';
begin
    -- Only at this level does a statement after the lock see all that its earlier holders did.
    if current_setting('transaction_isolation') = 'read committed' then
        held := array(
            select j.id from "evenkeel"._scheduled j where j.id = any(job_ids) and "evenkeel"._is_suspended(j.options) for update skip locked);
        perform "evenkeel"._wake_jobs(held);
    end if;
    perform "evenkeel"._add_errands('wake', array(select unnest(job_ids) except select unnest(held)));
end $$;


--
-- Name: _wake_lines(integer, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake_lines(resource_id integer, keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    oversized tid[];
begin
    keys := coalesce(keys, array(select distinct w.key from "evenkeel"._waiter w where w.resource_id = resource_id));
    perform "evenkeel"._apply_settlements(resource_id, keys);
    with freed as (
        update "evenkeel"._waiter w set vtime = 0, granted_until = '-infinity'
        where w.resource_id = resource_id and w.key = any(keys) and w.vtime = 'infinity' returning w.ctid
    )
    select array_agg(freed.ctid) into oversized from freed;
    perform "evenkeel"._wake_flows(oversized) where oversized is not null;
    perform "evenkeel"._alert_line(resource_id, k.key, null) from (select distinct unnest(keys)) k(key);
end $$;


--
-- Name: _walk_due_slots(text, text, timestamp with time zone, text, bigint, bigint, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._walk_due_slots(rows_due text, queue text, now timestamp with time zone, name text, first bigint, past bigint, most integer) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $_$
#variable_conflict use_variable
declare
    walk bigint := hashtextextended(concat(name, rows_due, queue), 0);
    below bigint;
    slots bigint[];
begin
    with taken as (
        delete from "evenkeel"._due_cursor c
        where c.ctid = any(array(select free.ctid from "evenkeel"._due_cursor free where free.walk = walk for update skip locked))
        returning c.below
    )
    select least(min(t.below) filter (where t.below > first), past) into below from taken t;

    execute format($query$
        with recursive hop(slot) as (
            select $3
            union all
            select (select r.slot from %s r where r.slot < hop.slot order by r.slot desc limit 1) from hop where hop.slot >= $4
        )
        select array(select slot from hop where slot < $3 and slot >= $4 limit $5)
        $query$, rows_due)
    into slots using queue, now, below, first, most;
    insert into "evenkeel"._due_cursor select walk, slots[most] where slots[most] is not null;
    return slots;
end $_$;


--
-- Name: _withdraw_declarations(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._withdraw_declarations() RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
begin
    perform "evenkeel"._commit_durably(), "evenkeel"._lock_declarers();
    return case when exists (select from "evenkeel"._departed_declarers()) then "evenkeel"._apply_declarations(false) else '[]' end;
end $$;


--
-- Name: _workflow_bytes(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._workflow_bytes(job_id bigint) RETURNS TABLE(bytes bigint)
    LANGUAGE sql STABLE
    AS $_$
    select coalesce(sum(100 * (1 + coalesce(s.edges, 0)) + coalesce(pg_column_size(s.value), 0)), 0) from "evenkeel"._step s where s.job_id = $1
$_$;


--
-- Name: _workflow_info(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._workflow_info(job_id bigint) RETURNS json
    LANGUAGE plpgsql STABLE
    SET "TimeZone" TO 'UTC'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    cap constant int := 10000;
    counted record;
begin
    select count(distinct c.id) filter (where c.state = 'succeeded') as succeeded, array_agg(distinct c.id) filter (where c.state <> 'succeeded') as others
    into counted from "evenkeel"._children_of(job_id) c;
    return json_build_object(
        'steps', array(
            select json_build_object(
                'name', s.name, 'kind', s.kind, 'began_at', s.began_at, 'ended_at', s.ended_at, 'until', s.until, 'jobs', s.jobs,
                'timed_out', s.has_timed_out, 'preview', case when length(s.value::text) > 200 then left(s.value::text, 200) || '…' else s.value::text end)
            from "evenkeel".steps s where s.job_id = job_id order by s.began_at, s.name),
        'succeeded', counted.succeeded,
        'others', (
            select coalesce(json_object_agg(j.state, j.jobs), '{}') from (
                select j.state, count(*) as jobs from unnest(counted.others[:cap]) c(id), "evenkeel"._job_row(c.id) j group by j.state
            ) j),
        'is_exact', coalesce(cardinality(counted.others), 0) <= cap);
end $$;


--
-- Name: _yields_room(evenkeel._claimer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._yields_room(claimer evenkeel._claimer, queue text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    update "evenkeel"._round other set wants_until = least(other.wants_until, clock_timestamp() + interval '250 ms')
    where other.book = claimer.book and other.wants_until > clock_timestamp() and other.seconds_used < (
        select own.seconds_used from "evenkeel"._round own where own.book = claimer.book and own.kinds_hash = claimer.kinds_hash);
    perform "evenkeel"._announce(queue) where found;
    return found;
end $$;


--
-- Name: assign_tier(anyelement, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.assign_tier(group_key anyelement, tier text) RETURNS void
    LANGUAGE sql
    AS $_$ select * from "evenkeel".assign_tier($1::text, $2::text) $_$;


--
-- Name: assign_tier(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.assign_tier(group_key text, tier text) RETURNS void
    LANGUAGE sql
    AS $$
    select "evenkeel".assign_tiers(array[group_key], array[tier])
$$;


--
-- Name: assign_tiers(text[], text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.assign_tiers(group_keys text[], tiers text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    fault text := case
        when cardinality(group_keys) is distinct from cardinality(tiers) then 'there must be one tier for each group key'
        else (
            select f.fault from unnest(group_keys, tiers) g(key, tier), lateral (select case
                when g.key is null or g.key = '' then 'a group key is empty'
                when octet_length(g.key) > 512 then format('a group key has %s bytes, and the limit is 512', octet_length(g.key))
                when g.tier is not null then "evenkeel"._name_fault('tier', g.tier)
            end) f(fault)
            where f.fault is not null limit 1)
    end;
    changed text[] collate "C";
    told text[] collate "C";
begin
    perform "evenkeel"._raise_fault('assign a tier', fault);

    -- One sorted pass locks every row, also those that are then deleted, so overlapping calls cannot deadlock.
    with stored as (
        insert into "evenkeel"._tier_member as m
        select distinct on (1) g.key collate "C", coalesce(g.tier, '')
        from unnest(group_keys, tiers) with ordinality g(key, tier, place) order by 1, g.place desc
        on conflict on constraint _tier_member_pkey do update set tier = excluded.tier where m.tier <> excluded.tier
        returning m.group_key
    )
    select array_agg(stored.group_key) into changed from stored;
    delete from "evenkeel"._tier_member m where m.group_key = any(changed) and m.tier = '';

    -- A lane may be asleep for a limit that no longer applies. A queue may also get its first tier before this commits.
    told := array(select q.name from "evenkeel"._queue q where cardinality(q.tiers) > 1);
    insert into "evenkeel"._note (queue, news, group_keys, told)
    select q.name, 'changed_tier', part.keys, case when q.name = '' then told end
    from unnest(told || ''::text) q(name), (
        select array_agg(g.key) as keys from unnest(changed) with ordinality g(key, place) group by g.place / 1000
    ) part;
    perform "evenkeel"._announce(q.name)
    from unnest(told) q(name) where changed is not null;
end $$;


--
-- Name: cancel(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.cancel(id bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('cancel a job', case when id is null then 'the id is null' end);
    return (
        select case when c.state is null then 'not_found' when c.state = 'running' then 'stopping' when c.changed then 'cancelled' else 'finished' end
        from "evenkeel"._change_one('cancel', id) c);
end $$;


--
-- Name: change_limits(jsonb, text, anyelement, text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.change_limits(settings jsonb, queue text, group_key anyelement, tier text DEFAULT NULL::text, resource text DEFAULT NULL::text, key text DEFAULT NULL::text) RETURNS void
    LANGUAGE sql
    AS $_$ select * from "evenkeel".change_limits($1::jsonb, $2::text, $3::text, $4::text, $5::text, $6::text) $_$;


--
-- Name: change_limits(jsonb, text, text, text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.change_limits(settings jsonb, queue text DEFAULT NULL::text, group_key text DEFAULT NULL::text, tier text DEFAULT NULL::text, resource text DEFAULT NULL::text, key text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    scope "evenkeel"._scope := case when coalesce(group_key, key) is not null then 'group' when tier is not null then 'tier' else 'queue' end;
    subject text := case when resource is not null then 'a resource' || case when scope = 'tier' then '''s tier' else '' end else 'a ' || scope end;
    known text[] := '{concurrency,rate}'::text[] || case subject
        when 'a queue' then '{group_concurrency,group_rate,max_waiting,paused}'::text[]
        when 'a tier' then '{weight,max_waiting}' when 'a group' then '{weight,max_waiting,paused,snooze_seconds}'
        when 'a resource' then '{paused,snooze_seconds}' end;
    own jsonb;
    each_group jsonb;
begin
    perform "evenkeel"._raise_fault('change limits', coalesce(
        case
            when num_nonnulls(queue, resource) <> 1 then 'name either a queue or a resource'
            when num_nonnulls(group_key, key, tier) > 1 then 'name at most one of a group, a key and a tier'
            when num_nonnulls(queue, key) = 2 or num_nonnulls(resource, group_key) = 2 then 'a queue takes a `group_key`, and a resource a `key`'
            when coalesce(group_key, key) = '' then 'the key is empty'
            when jsonb_typeof(settings) is distinct from 'object' then 'the settings must be an object, such as {"concurrency": 2}'
        end,
        "evenkeel"._name_fault(case when queue is null then 'resource' else 'queue' end, coalesce(queue, resource)),
        case when tier is not null then "evenkeel"._name_fault('tier', tier) end, "evenkeel"._key_fault('group', coalesce(group_key, key))));
    perform "evenkeel"._raise_fault('change limits', case
        when s.key <> all(known) then format('%s has no setting %s: it has %s', subject, to_json(s.key), array_to_string(known, ', '))
        else "evenkeel"._setting_fault(s.key, s.value) end)
    from jsonb_each(settings) s;

    select jsonb_object_agg(s.name, s.value) filter (where not s.is_for_each), jsonb_object_agg(s.name, s.value) filter (where s.is_for_each)
    into own, each_group from (
        select replace(s.key, 'group_', '') as name, "evenkeel"._stored_setting(replace(s.key, 'group_', ''), s.value) as value,
            -- A resource has no limits as a whole, and a queue no quota.
            s.key like 'group%' or (scope = 'queue' and (s.key = 'max_waiting' or resource is not null and s.key <> 'paused')) as is_for_each
        from jsonb_each(settings - 'snooze_seconds') s
    ) s;
    perform "evenkeel"._change_limits_at_commit(coalesce(queue, "evenkeel"._resource_row_name(resource)) collate "default", jsonb_build_array(
        jsonb_build_object('scope', scope, 'name', coalesce(group_key, key, tier, ''), 'columns', coalesce(own, '{}'), 'snooze_seconds', settings -> 'snooze_seconds'),
        jsonb_build_object('scope', 'groups', 'name', '', 'columns', coalesce(each_group, '{}'))));
end $$;


--
-- Name: complete(bigint, bigint, jsonb, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.complete(id bigint, claim bigint, output jsonb DEFAULT NULL::jsonb, notify boolean DEFAULT true) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    fault text := case when output is not null then "evenkeel"._json_fault('output', output, output::text, 1048576) end;
begin
    if fault is null then
        return "evenkeel"._report_fetched('complete', id, claim, 'succeeded', nullif(output, 'null')::text, null, notify);
    elsif "evenkeel"._has_earlier_writes() then
        perform "evenkeel"._raise_fault('complete', fault);
    end if;
    return "evenkeel"._report_fetched('complete', id, claim, 'output_omitted', fault, null, notify);
end $$;


--
-- Name: edit(bigint, integer, timestamp with time zone, jsonb, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.edit(id bigint, priority integer DEFAULT NULL::integer, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, payload jsonb DEFAULT NULL::jsonb, queue text DEFAULT NULL::text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('edit a job', coalesce(
        case
            when id is null then 'the id is null'
            when num_nonnulls(priority, run_at, payload, queue) = 0 then 'name a priority, a time, a payload or a queue'
            when priority not between -32768 and 32767 then format('the priority is %s, and must be from -32768 to 32767', priority)
            when run_at >= '10000-01-01 00:00+00' then 'run_at is after the year 9999'
        end,
        case when queue is not null then "evenkeel"._name_fault('queue', queue) end,
        case when payload is not null then "evenkeel"._json_fault('payload', payload, payload::text, 1048576) end));
    return ("evenkeel"._change_one('edit', id, jsonb_strip_nulls(
        jsonb_build_object('priority', priority, 'run_at', run_at, 'payload', payload::text, 'queue', queue)))).changed;
end $$;


--
-- Name: enqueue(text, jsonb, text, anyelement, integer, timestamp with time zone, integer, interval, timestamp with time zone, text, text, text, interval, interval, interval, boolean, jsonb, bigint[], bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.enqueue(kind text, payload jsonb, queue text, group_key anyelement, priority integer DEFAULT 0, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, timeout interval DEFAULT NULL::interval, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, unique_key text DEFAULT NULL::text, unique_until text DEFAULT NULL::text, unique_for interval DEFAULT NULL::interval, debounce interval DEFAULT NULL::interval, max_wait interval DEFAULT NULL::interval, notify boolean DEFAULT true, uses jsonb DEFAULT NULL::jsonb, after bigint[] DEFAULT NULL::bigint[], after_finished bigint[] DEFAULT NULL::bigint[]) RETURNS bigint
    LANGUAGE sql
    AS $_$ select * from "evenkeel".enqueue($1::text, $2::jsonb, $3::text, $4::text, $5::integer, $6::timestamp with time zone, $7::integer, $8::interval, $9::timestamp with time zone, $10::text, $11::text, $12::text, $13::interval, $14::interval, $15::interval, $16::boolean, $17::jsonb, $18::bigint[], $19::bigint[]) $_$;


--
-- Name: enqueue(text, jsonb, text, text, integer, timestamp with time zone, integer, interval, timestamp with time zone, text, text, text, interval, interval, interval, boolean, jsonb, bigint[], bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.enqueue(kind text, payload jsonb, queue text, group_key text, priority integer DEFAULT 0, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, timeout interval DEFAULT NULL::interval, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, unique_key text DEFAULT NULL::text, unique_until text DEFAULT NULL::text, unique_for interval DEFAULT NULL::interval, debounce interval DEFAULT NULL::interval, max_wait interval DEFAULT NULL::interval, notify boolean DEFAULT true, uses jsonb DEFAULT NULL::jsonb, after bigint[] DEFAULT NULL::bigint[], after_finished bigint[] DEFAULT NULL::bigint[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
declare
    json_text text := payload::text;
    fault text := coalesce(
        "evenkeel"._name_fault('kind', kind), "evenkeel"._name_fault('queue', queue), "evenkeel"._key_fault('group', group_key),
        "evenkeel"._json_fault('payload', payload, json_text, 1048576),
        case
            when priority not between -32768 and 32767 then format('the priority is %s, and must be from -32768 to 32767', priority)
            when run_at >= '10000-01-01 00:00+00' then 'run_at is after the year 9999'
        end);
    options jsonb[];
begin
    if num_nonnulls(
        max_attempts, timeout, sequence_key, deadline, unique_key, unique_until, unique_for, debounce, max_wait, uses, after, after_finished
    ) > 0 then
        fault := coalesce(
            fault,
            "evenkeel"._key_fault('sequence', sequence_key),
            "evenkeel"._uses_fault(uses),
            "evenkeel"._prerequisites_fault(after, after_finished),
            "evenkeel"._unique_fault(unique_key, unique_until, unique_for, debounce, max_wait),
            case
                when max_attempts not between 1 and 1000000 then
                    format('max_attempts is %s, and must be from 1 to 1000000', max_attempts)
                when timeout < interval '1 millisecond' then
                    'the timeout must be at least 1 ms'
                when deadline >= '10000-01-01 00:00+00' then
                    'the deadline is after the year 9999'
            end);
        options := case when fault is null then array[nullif(jsonb_strip_nulls(jsonb_build_object(
            'max_attempts', max_attempts,
            'timeout_ms', "evenkeel"._to_ms(timeout),
            'sequence_key', sequence_key,
            'deadline', case when deadline < 'epoch' then 'epoch' else deadline end,
            'unique_key', unique_key,
            'unique_until', unique_until,
            'unique_for_ms', "evenkeel"._to_ms(unique_for),
            'debounce_ms', "evenkeel"._to_ms(debounce),
            'max_wait_ms', "evenkeel"._to_ms(max_wait),
            'uses', "evenkeel"._stored_uses(uses),
            'after', nullif(after, '{}'),
            'after_finished', nullif(after_finished, '{}')
        )), '{}')] end;
    end if;
    if fault is not null then
        raise invalid_parameter_value using message = 'cannot enqueue: ' || fault;
    end if;
    -- A function takes on the collation of any argument, such as a column of the caller's. It must go no further.
    return ("evenkeel"._insert(
        array[queue collate "default"], array[kind], array[coalesce(group_key, '')], array[json_text], array[priority::smallint],
        case when run_at is not null then array[run_at] end, null, options, notify is not false
    ))[1];
end $$;


--
-- Name: enqueue(character varying, json, text, anyelement, integer, timestamp with time zone, integer, interval, timestamp with time zone, text, text, text, interval, interval, interval, boolean, jsonb, bigint[], bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.enqueue(kind character varying, payload json, queue text, group_key anyelement, priority integer DEFAULT 0, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, timeout interval DEFAULT NULL::interval, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, unique_key text DEFAULT NULL::text, unique_until text DEFAULT NULL::text, unique_for interval DEFAULT NULL::interval, debounce interval DEFAULT NULL::interval, max_wait interval DEFAULT NULL::interval, notify boolean DEFAULT true, uses jsonb DEFAULT NULL::jsonb, after bigint[] DEFAULT NULL::bigint[], after_finished bigint[] DEFAULT NULL::bigint[]) RETURNS bigint
    LANGUAGE sql
    AS $_$ select * from "evenkeel".enqueue($1::text, $2::jsonb, $3::text, $4::text, $5::integer, $6::timestamp with time zone, $7::integer, $8::interval, $9::timestamp with time zone, $10::text, $11::text, $12::text, $13::interval, $14::interval, $15::interval, $16::boolean, $17::jsonb, $18::bigint[], $19::bigint[]) $_$;


--
-- Name: enqueue(character varying, json, text, text, integer, timestamp with time zone, integer, interval, timestamp with time zone, text, text, text, interval, interval, interval, boolean, jsonb, bigint[], bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.enqueue(kind character varying, payload json, queue text, group_key text, priority integer DEFAULT 0, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, timeout interval DEFAULT NULL::interval, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, unique_key text DEFAULT NULL::text, unique_until text DEFAULT NULL::text, unique_for interval DEFAULT NULL::interval, debounce interval DEFAULT NULL::interval, max_wait interval DEFAULT NULL::interval, notify boolean DEFAULT true, uses jsonb DEFAULT NULL::jsonb, after bigint[] DEFAULT NULL::bigint[], after_finished bigint[] DEFAULT NULL::bigint[]) RETURNS bigint
    LANGUAGE sql
    AS $_$ select * from "evenkeel".enqueue($1::text, $2::jsonb, $3::text, $4::text, $5::integer, $6::timestamp with time zone, $7::integer, $8::interval, $9::timestamp with time zone, $10::text, $11::text, $12::text, $13::interval, $14::interval, $15::interval, $16::boolean, $17::jsonb, $18::bigint[], $19::bigint[]) $_$;


--
-- Name: explain(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.explain(id bigint) RETURNS TABLE(reason text, details jsonb)
    LANGUAGE plpgsql STABLE
    SET "TimeZone" TO 'UTC'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    job record;
begin
    select * into job from "evenkeel"._job_row(id);
    if not found then
        return;
    elsif job.finished_at is not null then
        return query select 'finished', jsonb_build_object('state', job.state, 'at', job.finished_at);
    elsif job.state = 'running' then
        return query
        select 'running', jsonb_build_object(
            'since', r.started_at, 'worker', w.name, 'lease_expires_at', coalesce(r.expires_at, w.expires_at),
            'is_lapsed', coalesce(r.expires_at <= now, not "evenkeel"._holds_lease(w, now), true), 'is_stopping', r.cancelling)
        from "evenkeel"._running r left join "evenkeel"._worker w on w.id = r.worker_id where r.id = id;
    else
        return query select * from "evenkeel"._wait_reasons(id, job.options -> 'waits') union all select * from "evenkeel"._list_wait_causes(
            id, "evenkeel"._queue_row(job.queue), job.kind, job.group_key, job.options,
            case when job.state = 'scheduled' then job.run_at end, now);
        if not found then
            return query
            with serving as materialized (
                select w.id, w.slots from "evenkeel"._worker w
                where "evenkeel"._stream(job.queue, job.kind) = any(w.streams) and "evenkeel"._holds_lease(w, now)
            )
            select 'awaiting_slot', jsonb_build_object('workers', count(*), 'slots', sum(w.slots), 'running', (
                select count(*) from "evenkeel"._running r where r.era is not null and r.worker_id = any(array(select w.id from serving w))))
            from serving w;
        end if;
        return query
        select 'in_line', jsonb_build_object('ahead', least(ahead.jobs, 1000), 'is_exact', ahead.jobs <= 1000)
        from "evenkeel"._count_ahead(id) ahead(jobs) where ahead.jobs > 0 and not exists (
            select from "evenkeel"._is_next(id, job.queue, job.group_key, job.options) n where not n.is_next);
    end if;
end $$;


--
-- Name: explain_group(text, anyelement); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.explain_group(queue text, group_key anyelement) RETURNS TABLE(job_id bigint, reason text, details jsonb)
    LANGUAGE sql STABLE
    AS $_$ select * from "evenkeel".explain_group($1::text, $2::text) $_$;


--
-- Name: explain_group(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.explain_group(queue text, group_key text) RETURNS TABLE(job_id bigint, reason text, details jsonb)
    LANGUAGE sql STABLE
    AS $$
    select * from "evenkeel"._explain_group(queue collate "default", group_key collate "default")
$$;


--
-- Name: extend(bigint, bigint, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.extend(id bigint, claim bigint, lease interval) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    standing text;
begin
    perform "evenkeel"._raise_fault('extend', coalesce("evenkeel"._claim_fault(id, claim), "evenkeel"._lease_fault(lease)));
    perform "evenkeel"._commit_durably();
    update "evenkeel"._running r
    set expires_at = greatest(r.expires_at, clock_timestamp() + make_interval(secs => "evenkeel"._capped_seconds(lease)))
    where r.id = any(array[id]) and r.claim = claim and r.worker_id is null
    returning case when r.cancelling then 'cancelled' else 'held' end into standing;
    return coalesce(standing, 'stale');
end $$;


--
-- Name: fail(bigint, bigint, text, interval, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.fail(id bigint, claim bigint, error text, retry_after interval DEFAULT NULL::interval, notify boolean DEFAULT true) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('fail', 'the error is null: say what went wrong') where error is null;
    return "evenkeel"._report_fetched('fail', id, claim, 'failed', "evenkeel"._error_text(error), retry_after, notify);
end $$;


--
-- Name: fetch(text, integer, interval, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel."fetch"(queue text, jobs integer DEFAULT 1, lease interval DEFAULT '00:15:00'::interval, kinds text[] DEFAULT NULL::text[]) RETURNS TABLE(status text, id bigint, claim bigint, kind text, group_key text, attempt integer, max_attempts integer, payload json, idempotency_key text)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    answer record;
begin
    perform "evenkeel"._raise_fault('fetch', coalesce(
        "evenkeel"._name_fault('queue', queue),
        "evenkeel"._lease_fault(lease),
        (select min("evenkeel"._name_fault('kind', k.name)) from unnest(kinds) k(name)),
        case
            when jobs is null or jobs not between 1 and 1000 then
                format('a fetch takes 1 to 1000 jobs, not %s', coalesce(jobs::text, 'null'))
            when cardinality(kinds) = 0 then 'the array of kinds is empty: pass null for jobs of all kinds'
        end));

    -- Fetches that name the same kinds share a round, in whatever order they name them.
    kinds := (select array_agg(distinct k.name collate "C" order by k.name collate "C") from unnest(kinds) k(name));
    answer := "evenkeel"._claim_for_fetch(queue collate "default", kinds, null, 20, jobs, "evenkeel"._capped_seconds(lease));
    if answer.ids is null then
        status := answer.status;
        return next;
        return;
    end if;

    return query
    select 'job', r.id, r.claim, r.kind collate "default", nullif(r.group_key, '') collate "default",
        r.attempt, r.attempts_allowed, "evenkeel"._payload_of(r.id, r.created_at, r.payload), "evenkeel"._idempotency_key(r.id, r.created_at)
    from "evenkeel"._running r where r.id = any(answer.ids) order by r.priority desc, r.id;
end $$;


--
-- Name: give_up(bigint, bigint, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.give_up(id bigint, claim bigint, error text, notify boolean DEFAULT true) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('give up', 'the error is null: say what went wrong') where error is null;
    return "evenkeel"._report_fetched('give up', id, claim, 'gave_up', "evenkeel"._error_text(error), null, notify);
end $$;


--
-- Name: groups(text, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.groups(queue text, prefix text DEFAULT ''::text, after text DEFAULT NULL::text, page_size integer DEFAULT 100) RETURNS SETOF evenkeel._group_info
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
declare
    streams "evenkeel"._queue_streams;
begin
    if queue is null then
        raise invalid_parameter_value using message = 'cannot list groups: the queue is null';
    elsif page_size is null or page_size not between 1 and 1000 then
        raise invalid_parameter_value using message = format(
            'a page holds 1 to 1000 groups, not %s', coalesce(page_size::text, 'null'));
    end if;
    streams := "evenkeel"._streams_in_use(queue collate "default");
    return query select * from "evenkeel"._group_infos(
        streams, nullif("evenkeel"._group_keys(streams, coalesce(prefix, '') collate "default", after, page_size), '{}'));
end $$;


--
-- Name: hold(anyelement, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.hold(group_key anyelement, name text) RETURNS boolean
    LANGUAGE sql
    AS $_$ select * from "evenkeel".hold($1::text, $2::text) $_$;


--
-- Name: hold(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.hold(group_key text, name text) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
begin
    perform "evenkeel"._raise_fault('hold a group', "evenkeel"._hold_fault(group_key, name)), "evenkeel"._commit_durably();
    insert into "evenkeel"._hold values ($1, $2, clock_timestamp()) on conflict do nothing;
    return found;
end $_$;


--
-- Name: lock_class(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.lock_class() RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    select '"evenkeel"._queue'::regclass::oid::int
$$;


--
-- Name: mend_privileges(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.mend_privileges() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    ours record;
    exposed regprocedure;
begin
    if not exists (select from "evenkeel"._exposed_functions()) then
        return true;
    end if;
    select c.relowner, n.nspname into ours
    from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    where c.oid = '"evenkeel"._migration'::regclass;
    if not pg_has_role(ours.relowner, 'usage') or current_setting('transaction_read_only')::boolean then
        return false;
    end if;

    -- A migration's lock. Of two changes of one privilege at once, one would fail.
    perform pg_advisory_xact_lock(hashtextextended('evenkeel migration of ' || ours.nspname, 0));
    for exposed in select * from "evenkeel"._exposed_functions() loop
        execute format('revoke execute on routine %s from public', exposed);
    end loop;
    grant select on "evenkeel"._migration to public;
    return true;
end $$;


--
-- Name: move_kinds(text[], text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.move_kinds(kinds text[], from_queue text, to_queue text) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    moving text[] := kinds || array(select m.kind from "evenkeel"._kind_move m where m.queue = from_queue);
begin
    perform "evenkeel"._raise_fault('move kinds', coalesce(
        "evenkeel"._name_fault('queue', from_queue), "evenkeel"._name_fault('queue', to_queue),
        case when coalesce(cardinality(kinds), 0) = 0 then 'no kind is named' end, (select min("evenkeel"._name_fault('kind', k.name)) from unnest(kinds) k(name))));
    perform "evenkeel"._raise_fault('move kinds', format('the queue %s has never been known to have the kind %s', to_json(from_queue), to_json(named.kind)))
    from unnest(kinds) named(kind)
    where not exists (
        select from "evenkeel"._kind k where k.queue = from_queue and k.kind = named.kind
        union all select from "evenkeel"._kind_move m where from_queue in (m.queue, m.to_queue) and m.kind = named.kind
        union all select from "evenkeel"._schedule s where s.queue = from_queue and s.kind = named.kind
        union all select from "evenkeel"._job j where j.queue = from_queue and j.kind = named.kind);
    perform "evenkeel"._raise_fault('move kinds', format(
        'the sequence %s also has jobs of the kind %s, which would no longer be in order with them. Move that kind too, or let the sequence end',
        to_json(j.options ->> 'sequence_key'), to_json(min(j.kind) filter (where j.kind <> all(moving)))))
    from "evenkeel"._job j where from_queue <> to_queue and j.queue = from_queue and j.stage <> 'finished' and j.options ? 'sequence_key'
    group by j.group_key, j.options ->> 'sequence_key' having bool_or(j.kind = any(kinds)) and bool_or(j.kind <> all(moving));

    perform "evenkeel"._commit_durably();
    -- Two moves at once could make a circle.
    perform pg_advisory_xact_lock('"evenkeel"._kind_move'::regclass::oid::int, 0);
    delete from "evenkeel"._kind_move m where m.queue in (from_queue, to_queue) and m.kind = any(kinds);
    if from_queue <> to_queue then
        update "evenkeel"._kind_move m set to_queue = to_queue where m.to_queue = from_queue and m.kind = any(kinds);
        insert into "evenkeel"._kind_move select distinct from_queue, unnest(kinds), to_queue, 0;
        update "evenkeel"._schedule s set queue = to_queue where s.queue = from_queue and s.kind = any(kinds) and not s.declared;
    end if;
end $$;


--
-- Name: pause(text, anyelement); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.pause(queue text, group_key anyelement) RETURNS void
    LANGUAGE sql
    AS $_$ select * from "evenkeel".pause($1::text, $2::text) $_$;


--
-- Name: pause(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.pause(queue text, group_key text) RETURNS void
    LANGUAGE sql
    AS $$ select "evenkeel".change_limits('{"paused": true}', queue, group_key) $$;


--
-- Name: publish(text, jsonb, anyelement, timestamp with time zone, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.publish(topic text, payload jsonb, group_key anyelement, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, notify boolean DEFAULT true) RETURNS bigint[]
    LANGUAGE sql
    AS $_$ select * from "evenkeel".publish($1::text, $2::jsonb, $3::text, $4::timestamp with time zone, $5::text, $6::boolean) $_$;


--
-- Name: publish(text, jsonb, text, timestamp with time zone, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.publish(topic text, payload jsonb, group_key text, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, notify boolean DEFAULT true) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    json_text text := payload::text;
    fault text := coalesce(
        "evenkeel"._name_fault('topic', topic), "evenkeel"._key_fault('group', group_key), "evenkeel"._key_fault('sequence', sequence_key),
        "evenkeel"._json_fault('payload', payload, json_text, 1048576),
        case when run_at >= '10000-01-01 00:00+00' then 'run_at is after the year 9999' end);
    options jsonb := case when sequence_key is not null then jsonb_build_object('sequence_key', sequence_key) end;
begin
    perform "evenkeel"._raise_fault('publish', fault);
    return array(
        select j.id from "evenkeel"._fan_out(topic collate "default", group_key, json_text, run_at, options, notify is not false) j);
end $$;


--
-- Name: publish(character varying, json, anyelement, timestamp with time zone, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.publish(topic character varying, payload json, group_key anyelement, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, notify boolean DEFAULT true) RETURNS bigint[]
    LANGUAGE sql
    AS $_$ select * from "evenkeel".publish($1::text, $2::jsonb, $3::text, $4::timestamp with time zone, $5::text, $6::boolean) $_$;


--
-- Name: publish(character varying, json, text, timestamp with time zone, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.publish(topic character varying, payload json, group_key text, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, notify boolean DEFAULT true) RETURNS bigint[]
    LANGUAGE sql
    AS $_$ select * from "evenkeel".publish($1::text, $2::jsonb, $3::text, $4::timestamp with time zone, $5::text, $6::boolean) $_$;


--
-- Name: purge(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.purge() RETURNS TABLE(jobs integer, has_more boolean)
    LANGUAGE plpgsql
    AS $$
declare
    batch constant int := 2000;
begin
    select * into jobs, has_more from "evenkeel"._purge_jobs(batch);
    has_more := batch = greatest("evenkeel"._purge_keys(batch), "evenkeel"._purge_rollups(batch), "evenkeel"._purge_errors(batch))
        or has_more;
    has_more := "evenkeel"._purge_usage(batch) or has_more;
    has_more := "evenkeel"._forward_moved_kinds(batch) or has_more;
    -- A claim may wait for what this locks, so it comes last.
    has_more := "evenkeel"._delete_leftovers(batch) or has_more;
    return next;
end $$;


--
-- Name: release(anyelement, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.release(group_key anyelement, name text) RETURNS boolean
    LANGUAGE sql
    AS $_$ select * from "evenkeel".release($1::text, $2::text) $_$;


--
-- Name: release(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.release(group_key text, name text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('release a group', "evenkeel"._hold_fault(group_key, name));
    return "evenkeel"._release_holds(group_key collate "default", name collate "default");
end $$;


--
-- Name: remove_queue(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.remove_queue(queue text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    queue_id int;
begin
    perform "evenkeel"._raise_fault('remove a queue', "evenkeel"._name_fault('queue', queue));
    if not exists (select from "evenkeel"._queues_in_use() q where q.name = queue) then
        return false;
    end if;
    queue_id := "evenkeel"._lock_limits(queue);
    perform "evenkeel"._lock_declarers();
    perform "evenkeel"._raise_fault(format('remove the queue %s', to_json(queue)), coalesce(
        (select format('the live worker %s serves it', to_json(w.name)) from "evenkeel"._worker w
            where queue_id = any(w.queue_ids) and "evenkeel"._holds_lease(w, clock_timestamp()) limit 1),
        (select format('it has jobs, such as job %s, which is %s. Move or delete them first', j.id, j.state) from "evenkeel"._job j where j.queue = queue limit 1),
        (select format('the schedule %s enqueues to it', to_json(s.name)) from "evenkeel"._schedule s
            where s.queue = queue and "evenkeel"._moved_to(s.queue, s.kind) is null limit 1),
        (select format('it subscribes to the topic %s', to_json(s.topic)) from "evenkeel"._subscription s
            where s.queue = queue and "evenkeel"._moved_to(s.queue, s.kind) is null limit 1),
        (select format('the kind %s has moved to it', to_json(m.kind)) from "evenkeel"._kind_move m where m.to_queue = queue limit 1)));

    perform "evenkeel"._forget_declared(d.queue, d.scope, d.name, d.field) from "evenkeel"._declared d where d.queue = queue;
    delete from "evenkeel"._kind k where k.queue = queue;
    delete from "evenkeel"._limit l where l.queue_id = queue_id;
    delete from "evenkeel"._snooze s where s.queue_id = queue_id;
    delete from "evenkeel"._census c where c.queue = queue;
    perform "evenkeel"._summarize_limits(queue_id);
    update "evenkeel"._queue q set is_removed = true where q.id = queue_id;
    return true;
end $$;


--
-- Name: rescue_worker(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.rescue_worker(worker_id bigint) RETURNS text
    LANGUAGE plpgsql STRICT
    AS $$
declare
    look record := "evenkeel"._try_rescue_worker(worker_id, null);
begin
    perform "evenkeel"._require_read_committed('a rescue');
    while look.status = 'silent' loop
        perform pg_sleep(0.05);
        look := "evenkeel"._try_rescue_worker(worker_id, look.seen);
    end loop;
    return look.status;
end $$;


--
-- Name: resource_keys(text, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.resource_keys(resource text, prefix text DEFAULT ''::text, after text DEFAULT NULL::text, page_size integer DEFAULT 100) RETURNS TABLE(key text, tier text, running bigint, waiting_flows bigint, lower_bounds text[], is_paused boolean, snoozed_until timestamp with time zone, rate_room integer, concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb)
    LANGUAGE plpgsql STABLE
    AS $$
begin
    perform "evenkeel"._raise_fault('list a resource''s keys', case
        when resource is null then 'the resource is null'
        when (page_size between 1 and 1000) is not true then
            format('a page holds 1 to 1000 keys, not %s', coalesce(page_size::text, 'null'))
    end);
    return query select * from "evenkeel"._resource_key_infos(
        resource, "evenkeel"._page_of_resource_keys(resource collate "default", coalesce(prefix, ''), after, page_size));
end $$;


--
-- Name: resume(text, anyelement); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.resume(queue text, group_key anyelement) RETURNS void
    LANGUAGE sql
    AS $_$ select * from "evenkeel".resume($1::text, $2::text) $_$;


--
-- Name: resume(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.resume(queue text, group_key text) RETURNS void
    LANGUAGE sql
    AS $$ select "evenkeel".change_limits('{"paused": false}', queue, group_key) $$;


--
-- Name: retry(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.retry(id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('retry a job', case when id is null then 'the id is null' end);
    return ("evenkeel"._change_one('retry', id)).changed;
end $$;


--
-- Name: set_progress(bigint, bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.set_progress(id bigint, claim bigint, progress jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('set progress', coalesce(
        "evenkeel"._claim_fault(id, claim), "evenkeel"._json_fault('progress', progress, progress::text, 65536)));
    return "evenkeel"._store_progress(id, claim, progress::text);
end $$;


--
-- Name: settle(bigint, bigint, text, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.settle(id bigint, claim bigint, resource text, cost bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET lock_timeout TO '10s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    AS $$
#variable_conflict use_variable
declare
    row_name text := "evenkeel"._resource_row_name(resource collate "default");
    held record;
begin
    perform "evenkeel"._raise_fault('settle', coalesce(
        "evenkeel"._claim_fault(id, claim), "evenkeel"._name_fault('resource', resource),
        case when cost is null then 'the cost is null' end, "evenkeel"._cost_fault(resource, to_jsonb(cost)),
        "evenkeel"._use_fault(id, claim, resource)));
    -- As with progress, this keeps a rescue from waiting for the rows below.
    perform from "evenkeel"._running r where r.id = any(array[id]) and r.claim = claim for key share skip locked;

    for held in
        select h.ctid, h.resource_id, h.key, cost - coalesce(h.settled, h.cost) as change, r.queue_id, r.queue
        from "evenkeel"._running r, "evenkeel"._holding h
        where r.id = any(array[id]) and r.claim = claim and h.job_id = any(array[id])
            and h.resource_id + 0 = (select q.id from "evenkeel"._queue q where q.name = row_name)
        for update of h
    loop
        continue when held.change = 0;
        update "evenkeel"._holding h set settled = cost where h.ctid = held.ctid;
        insert into "evenkeel"._settlement values (held.resource_id, held.key, held.change, clock_timestamp());
        insert into "evenkeel"._note (queue, news, group_keys) values (row_name, 'changed_tier', array[held.key]);
        if held.change < 0 then
            -- A flow may be joining the line unseen, so the job's own queue looks too.
            insert into "evenkeel"._recheck (queue_id, resource_id, keys, due_at) values (held.queue_id, held.resource_id, array[held.key], clock_timestamp());
            perform "evenkeel"._announce(held.queue), "evenkeel"._alert_line(held.resource_id, held.key, held.queue_id);
        end if;
    end loop;
    return found;
end $$;


--
-- Name: signal(bigint, text, jsonb, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.signal(id bigint, name text, value jsonb DEFAULT 'null'::jsonb, notify boolean DEFAULT true) RETURNS text
    LANGUAGE plpgsql
    AS $$
declare
    json_text text := value::text;
begin
    perform "evenkeel"._raise_fault('signal', coalesce(
        case when id is null then 'the id is null' end,
        "evenkeel"._name_fault('signal', name), "evenkeel"._json_fault('signal''s value', value, json_text, 1048576)));
    return "evenkeel"._send_signal(id, name collate "default", json_text, notify is not false);
end $$;


--
-- Name: signal(bigint, character varying, json, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.signal(id bigint, name character varying, value json DEFAULT 'null'::jsonb, notify boolean DEFAULT true) RETURNS text
    LANGUAGE sql
    AS $_$ select * from "evenkeel".signal($1::bigint, $2::text, $3::jsonb, $4::boolean) $_$;


--
-- Name: snooze(bigint, bigint, interval, boolean, boolean, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.snooze(id bigint, claim bigint, delay interval, whole_group boolean DEFAULT false, notify boolean DEFAULT true, resource text DEFAULT NULL::text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._raise_fault('snooze', 'the delay is null') where delay is null;
    if resource is not null then
        perform "evenkeel"._raise_fault('snooze', coalesce(
            case when whole_group then 'pass whole_group or a resource, not both' end, "evenkeel"._use_fault(id, claim, resource)));
        return "evenkeel"._report_fetched('snooze', id, claim, 'snoozed_resource', resource collate "default", delay, notify);
    end if;
    return "evenkeel"._report_fetched('snooze', id, claim, case when whole_group then 'snoozed_group' else 'snoozed' end, null, delay, notify);
end $$;


--
-- Name: subscribe(text, text, text, integer, text[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.subscribe(topic text, kind text, queue text, priority integer DEFAULT 0, aliases text[] DEFAULT '{}'::text[], owner text DEFAULT ''::text) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '10s'
    AS $$
#variable_conflict use_variable
declare
    fault text := coalesce(
        "evenkeel"._name_fault('topic', topic), "evenkeel"._name_fault('kind', kind), "evenkeel"._name_fault('queue', queue),
        (select min("evenkeel"._name_fault('alias', a.name)) from unnest(aliases) a(name)),
        case when owner <> '' then "evenkeel"._name_fault('owner', owner) end,
        case when priority not between -32768 and 32767 then
            format('the priority is %s, and must be from -32768 to 32767', priority)
        end);
    wanted "evenkeel"._subscription;
    old_queue text;
begin
    perform "evenkeel"._raise_fault('subscribe', fault);
    wanted := (topic, kind, array(select unnest(aliases)), queue, coalesce(priority, 0), coalesce(owner, ''));

    -- Most starts of a worker change nothing, and need wait for nobody.
    if exists (select from "evenkeel"._subscription s where s.topic = topic collate "C" and s.kind = kind collate "C" and s = wanted) then
        return;
    end if;

    -- Two names of one kind have no row in common to lock. Publishers only read, and pass this lock.
    lock table "evenkeel"._subscription in share row exclusive mode;
    for old_queue in delete from "evenkeel"._subscription s where "evenkeel"._is_same_subscriber(s, wanted) returning s.queue loop
        if old_queue <> queue then
            raise warning 'the subscription of the kind % to the topic % moves from the queue % to %',
                to_json(kind), to_json(topic), to_json(old_queue), to_json(queue)
                using hint = 'If these are two subscribers, give each an owner of its own.';
        end if;
    end loop;
    insert into "evenkeel"._subscription select wanted.*;
end $$;


--
-- Name: unsubscribe(text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.unsubscribe(topic text, kind text, queue text DEFAULT NULL::text) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '10s'
    AS $$
#variable_conflict use_variable
declare
    queues text[];
begin
    with ended as (
        delete from "evenkeel"._subscription s
        where s.topic = topic collate "C" and s.kind = kind collate "C" and (queue is null or s.queue = queue collate "C")
        returning s.queue
    )
    select array_agg(e.queue order by e.queue) into queues from ended e;
    perform "evenkeel"._raise_fault('unsubscribe', case when cardinality(queues) > 1 then
        format('the kind %s gets the topic %s in each of the queues %s. Name the one that you mean', to_json(kind), to_json(topic), to_json(queues))
    end);
    return queues is not null;
end $$;


--
-- Name: _bucket; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._bucket (
    queue_id integer NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C",
    spent double precision NOT NULL,
    spent_at timestamp with time zone NOT NULL,
    refilled_at timestamp with time zone NOT NULL,
    check_at timestamp with time zone NOT NULL
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _census; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._census (
    queue text NOT NULL COLLATE pg_catalog."C",
    taken_at timestamp with time zone NOT NULL,
    figures json NOT NULL
);


--
-- Name: _claim_token; Type: SEQUENCE; Schema: evenkeel; Owner: -
--

CREATE SEQUENCE evenkeel._claim_token
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: _completion; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._completion (
    job_id bigint NOT NULL,
    claim bigint NOT NULL,
    output json
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _deadline; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._deadline (
    job_id bigint NOT NULL,
    check_at timestamp with time zone NOT NULL,
    group_key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _declared; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._declared (
    queue text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    field text NOT NULL COLLATE pg_catalog."C",
    value jsonb NOT NULL,
    worker text,
    since timestamp with time zone NOT NULL
);


--
-- Name: _declarer; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._declarer (
    worker_id bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    schedules jsonb NOT NULL,
    settings jsonb DEFAULT '[]'::jsonb NOT NULL,
    subscriptions jsonb DEFAULT '[]'::jsonb NOT NULL,
    digest bigint GENERATED ALWAYS AS (hashtextextended(((settings)::text || (subscriptions)::text), (0)::bigint)) STORED
);


--
-- Name: _due_cursor; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._due_cursor (
    walk bigint NOT NULL,
    below bigint NOT NULL
);

ALTER TABLE ONLY evenkeel._due_cursor REPLICA IDENTITY FULL;


--
-- Name: _edge; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._edge (
    job_id bigint NOT NULL,
    target_id bigint NOT NULL,
    ended_at timestamp with time zone,
    state evenkeel._edge_state NOT NULL,
    place integer NOT NULL,
    is_child boolean NOT NULL,
    is_required boolean NOT NULL,
    step text NOT NULL COLLATE pg_catalog."C",
    output json,
    error text
)
WITH (autovacuum_vacuum_scale_factor='0.05');


--
-- Name: _errand; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._errand (
    job_id bigint NOT NULL,
    due_at timestamp with time zone NOT NULL,
    added_by xid8 DEFAULT pg_current_xact_id() NOT NULL,
    action text NOT NULL COLLATE pg_catalog."C",
    group_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', vacuum_index_cleanup='on', vacuum_truncate=off);

ALTER TABLE ONLY evenkeel._errand REPLICA IDENTITY FULL;


--
-- Name: _error; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._error (
    hash bytea NOT NULL,
    check_at timestamp with time zone NOT NULL,
    error text NOT NULL
);

ALTER TABLE ONLY evenkeel._error REPLICA IDENTITY FULL;


--
-- Name: _failure; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._failure (
    job_id bigint NOT NULL,
    claim bigint NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    error text,
    error_hash bytea
);


--
-- Name: _failed_attempt; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel._failed_attempt AS
 SELECT f.job_id,
    f.claim,
    f.attempt,
    f.failed_at,
    COALESCE(f.error, ( SELECT e.error
           FROM evenkeel._error e
          WHERE (e.hash = f.error_hash)
         LIMIT 1)) AS error
   FROM evenkeel._failure f;


--
-- Name: _finished; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._finished (
    started_at timestamp with time zone,
    finished_at timestamp with time zone NOT NULL,
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    run_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    rescues integer NOT NULL,
    priority smallint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    group_key text NOT NULL COLLATE pg_catalog."C",
    options jsonb,
    payload json,
    state evenkeel._final_state NOT NULL,
    output json,
    kept_finished_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.05');


--
-- Name: _flow; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._flow (
    book bigint NOT NULL,
    pool integer NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C",
    lane bytea NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    priority smallint NOT NULL,
    job_id bigint NOT NULL,
    floor bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _hold; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._hold (
    group_key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    since timestamp with time zone NOT NULL
);


--
-- Name: _ready; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._ready (
    lane bytea NOT NULL,
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    run_at timestamp with time zone NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    rescues integer DEFAULT 0 NOT NULL,
    priority smallint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    group_key text NOT NULL COLLATE pg_catalog."C",
    options jsonb,
    payload json
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _job; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel._job AS
 SELECT 'scheduled'::text AS stage,
    evenkeel._scheduled_state(_scheduled.options) AS state,
    NULL::evenkeel._final_state AS final_state,
    _scheduled.id,
    _scheduled.queue,
    _scheduled.kind,
    _scheduled.group_key,
    _scheduled.priority,
    _scheduled.attempt,
    _scheduled.options,
    _scheduled.payload,
    _scheduled.created_at,
    NULLIF(_scheduled.run_at, evenkeel._never()) AS run_at,
    NULL::timestamp with time zone AS started_at,
    NULL::timestamp with time zone AS finished_at,
    NULL::json AS output,
    NULL::bigint AS worker_id,
    NULL::integer AS attempts_allowed,
    false AS cancelling
   FROM evenkeel._scheduled
UNION ALL
 SELECT 'ready'::text AS stage,
    'ready'::text AS state,
    NULL::evenkeel._final_state AS final_state,
    _ready.id,
    _ready.queue,
    _ready.kind,
    _ready.group_key,
    _ready.priority,
    _ready.attempt,
    _ready.options,
    _ready.payload,
    _ready.created_at,
    _ready.run_at,
    NULL::timestamp with time zone AS started_at,
    NULL::timestamp with time zone AS finished_at,
    NULL::json AS output,
    NULL::bigint AS worker_id,
    NULL::integer AS attempts_allowed,
    false AS cancelling
   FROM evenkeel._ready
UNION ALL
 SELECT 'running'::text AS stage,
    'running'::text AS state,
    NULL::evenkeel._final_state AS final_state,
    _running.id,
    _running.queue,
    _running.kind,
    _running.group_key,
    _running.priority,
    _running.attempt,
    _running.options,
    _running.payload,
    _running.created_at,
    _running.run_at,
    _running.started_at,
    NULL::timestamp with time zone AS finished_at,
    NULL::json AS output,
    _running.worker_id,
    _running.attempts_allowed,
    _running.cancelling
   FROM evenkeel._running
UNION ALL
 SELECT 'finished'::text AS stage,
    (_finished.state)::text AS state,
    _finished.state AS final_state,
    _finished.id,
    _finished.queue,
    _finished.kind,
    _finished.group_key,
    _finished.priority,
    _finished.attempt,
    _finished.options,
    _finished.payload,
    _finished.created_at,
    NULLIF(_finished.run_at, evenkeel._never()) AS run_at,
    _finished.started_at,
    COALESCE(_finished.kept_finished_at, _finished.finished_at) AS finished_at,
    _finished.output,
    NULL::bigint AS worker_id,
    NULL::integer AS attempts_allowed,
    false AS cancelling
   FROM evenkeel._finished;


--
-- Name: _job_id; Type: SEQUENCE; Schema: evenkeel; Owner: -
--

CREATE SEQUENCE evenkeel._job_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: _kind; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._kind (
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    max_attempts integer NOT NULL,
    hold_sequence boolean NOT NULL,
    at_most_once boolean NOT NULL,
    on_dead_queue text,
    on_dead_kind text,
    on_dead_priority smallint,
    names text[] COLLATE pg_catalog."C"
);


--
-- Name: _kind_move; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._kind_move (
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    to_queue text NOT NULL COLLATE pg_catalog."C",
    swept_id bigint
);


--
-- Name: _limit_change; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._limit_change (
    id bigint NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    edits jsonb NOT NULL
);


--
-- Name: _limit_change_id_seq; Type: SEQUENCE; Schema: evenkeel; Owner: -
--

ALTER TABLE evenkeel._limit_change ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME evenkeel._limit_change_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: _migration; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._migration (
    version integer DEFAULT 2 NOT NULL,
    compatible_from integer DEFAULT 2 NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: _note; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._note (
    queue text NOT NULL COLLATE pg_catalog."C",
    news evenkeel._news NOT NULL,
    sequence bytea,
    group_keys text[],
    told text[]
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);

ALTER TABLE ONLY evenkeel._note REPLICA IDENTITY FULL;


--
-- Name: _payload; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._payload (
    job_id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    payload json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');


--
-- Name: _pooled_kind; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._pooled_kind (
    queue_id integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    pool integer NOT NULL
);


--
-- Name: _progress; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._progress (
    job_id bigint NOT NULL,
    claim bigint NOT NULL,
    progress json NOT NULL
)
WITH (fillfactor='70');


--
-- Name: _queue_id_seq; Type: SEQUENCE; Schema: evenkeel; Owner: -
--

ALTER TABLE evenkeel._queue ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME evenkeel._queue_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: _recheck; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._recheck (
    queue_id integer NOT NULL,
    resource_id integer,
    keys text[] NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone NOT NULL,
    lanes bytea[],
    seconds double precision[],
    gathering evenkeel._arrival
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);
ALTER TABLE ONLY evenkeel._recheck ALTER COLUMN keys SET STORAGE EXTERNAL;
ALTER TABLE ONLY evenkeel._recheck ALTER COLUMN lanes SET STORAGE EXTERNAL;
ALTER TABLE ONLY evenkeel._recheck ALTER COLUMN seconds SET STORAGE EXTERNAL;

ALTER TABLE ONLY evenkeel._recheck REPLICA IDENTITY FULL;


--
-- Name: _rollup; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._rollup (
    queue text NOT NULL COLLATE pg_catalog."C",
    minute timestamp with time zone NOT NULL,
    started bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    waited_seconds double precision NOT NULL,
    longest_wait_seconds double precision NOT NULL,
    backlog_change bigint DEFAULT 0 NOT NULL
);


--
-- Name: _schedule; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._schedule (
    group_key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    declared boolean NOT NULL,
    declared_by bigint[],
    cron text,
    time_zone text,
    every_ms bigint,
    missed_ticks text NOT NULL,
    overlap text NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    priority smallint NOT NULL,
    delay_seconds double precision,
    options jsonb,
    payload text NOT NULL,
    settled_until timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    last_tick timestamp with time zone,
    last_job_id bigint,
    error text
)
WITH (autovacuum_vacuum_scale_factor='0.05', vacuum_index_cleanup='on');


--
-- Name: _schedule_in_effect; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel._schedule_in_effect AS
 SELECT s.group_key,
    s.name,
    s.declared,
    s.declared_by,
    s.cron,
    s.time_zone,
    s.every_ms,
    s.missed_ticks,
    s.overlap,
    s.queue,
    s.kind,
    s.priority,
    s.delay_seconds,
    s.options,
    s.payload,
    s.settled_until,
    s.due_at,
    s.last_tick,
    s.last_job_id,
    s.error,
        CASE
            WHEN ((s.error IS NULL) AND (s.due_at > s.settled_until)) THEN s.due_at
            ELSE NULL::timestamp with time zone
        END AS next_tick
   FROM evenkeel._schedule s
  WHERE ((NOT s.declared) OR ((EXISTS ( SELECT
           FROM evenkeel._worker w
          WHERE ((w.id = ANY (s.declared_by)) AND (NOT w.dead)))) AND (NOT (EXISTS ( SELECT
           FROM evenkeel._schedule stored
          WHERE ((stored.group_key = s.group_key) AND (stored.name = s.name) AND (NOT stored.declared))
         OFFSET 0)))));


--
-- Name: _sequence; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._sequence (
    sequence bytea NOT NULL,
    waiting boolean NOT NULL,
    job_id bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _settlement; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._settlement (
    resource_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    change bigint NOT NULL,
    settled_at timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', vacuum_index_cleanup='on', vacuum_truncate=off);

ALTER TABLE ONLY evenkeel._settlement REPLICA IDENTITY FULL;


--
-- Name: _signal; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._signal (
    job_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    sent_at timestamp with time zone NOT NULL,
    value json
);


--
-- Name: _snooze; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._snooze (
    queue_id integer NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C",
    until timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);

ALTER TABLE ONLY evenkeel._snooze REPLICA IDENTITY FULL;


--
-- Name: _tier_member; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._tier_member (
    group_key text NOT NULL COLLATE pg_catalog."C",
    tier text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: _unique; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._unique (
    key bytea NOT NULL,
    job_id bigint NOT NULL,
    held_until text NOT NULL,
    check_at timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _usage; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._usage (
    attempts bigint NOT NULL,
    slot_seconds double precision NOT NULL,
    day date NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80');


--
-- Name: _usage_entry; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._usage_entry (
    ended_at timestamp with time zone NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    group_keys text[] NOT NULL COLLATE pg_catalog."C",
    seconds double precision[] NOT NULL
)
WITH (toast_tuple_target='8160', autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', vacuum_truncate=off);
ALTER TABLE ONLY evenkeel._usage_entry ALTER COLUMN group_keys SET STORAGE EXTERNAL;
ALTER TABLE ONLY evenkeel._usage_entry ALTER COLUMN seconds SET STORAGE EXTERNAL;

ALTER TABLE ONLY evenkeel._usage_entry REPLICA IDENTITY FULL;


--
-- Name: demand; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.demand AS
 SELECT n.name AS queue,
    d.jobs,
    d.is_exact
   FROM evenkeel._queues_in_use() n(name, every, open, workers, unserved_kinds),
    LATERAL evenkeel._queue_demand(n.name, n.open) d(jobs, is_exact);


--
-- Name: failures; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.failures AS
 SELECT _failed_attempt.job_id,
    _failed_attempt.attempt,
    _failed_attempt.failed_at,
    _failed_attempt.error
   FROM evenkeel._failed_attempt;


--
-- Name: holds; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.holds AS
 SELECT h.group_key,
    h.name,
    h.since
   FROM evenkeel._hold h;


--
-- Name: jobs; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.jobs AS
 SELECT j.id,
    j.queue,
    j.kind,
    NULLIF(j.group_key, ''::text) AS group_key,
    j.state,
    j.priority,
    j.attempt,
    COALESCE(j.payload, ( SELECT p.payload
           FROM evenkeel._payload p
          WHERE ((p.job_id = j.id) AND (p.created_at = j.created_at)))) AS payload,
    j.output,
    j.created_at,
    j.run_at,
    j.started_at,
    j.finished_at,
    COALESCE(j.attempts_allowed, ((j.options -> 'max_attempts'::text))::integer, ( SELECT k.max_attempts
           FROM evenkeel._kind k
          WHERE ((k.queue = j.queue) AND (k.kind = j.kind)))) AS max_attempts,
    (j.options ->> 'sequence_key'::text) AS sequence_key,
    ( SELECT w.name
           FROM evenkeel._worker w
          WHERE (w.id = j.worker_id)) AS worker,
    j.cancelling AS is_stopping,
    ( SELECT p.progress
           FROM evenkeel._progress p
          WHERE (p.job_id = j.id)) AS progress,
    (j.options ->> 'output_error'::text) AS output_error,
    evenkeel._idempotency_key(j.id, j.created_at) AS idempotency_key,
    (j.options -> 'uses'::text) AS uses,
    ((j.options -> 'parent'::text))::bigint AS parent_id,
    COALESCE(((j.options -> 'snoozes'::text))::bigint, (0)::bigint) AS snoozes,
    ((j.options ->> 'deadline'::text))::timestamp with time zone AS deadline,
    evenkeel._from_ms((j.options -> 'timeout_ms'::text)) AS timeout,
    (j.options ->> 'unique_key'::text) AS unique_key
   FROM evenkeel._job j;


--
-- Name: kind_moves; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.kind_moves AS
 SELECT m.kind,
    m.queue AS from_queue,
    m.to_queue
   FROM evenkeel._kind_move m;


--
-- Name: queues; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.queues AS
 SELECT (n.name COLLATE "C") AS name,
    info.scheduled,
    info.ready,
    info.running,
    info.succeeded,
    info.dead,
    info.cancelled,
    info.oldest_wait_seconds,
    info.demand,
    info.groups_at_limit,
    info.lower_bounds,
    info.is_paused,
    info.throttled_until,
    info.workers,
    info.unserved_kinds,
    info.concurrency,
    info.concurrency_source,
    info.declared_concurrency,
    info.rate,
    info.rate_source,
    info.declared_rate,
    info.group_concurrency,
    info.group_concurrency_source,
    info.declared_group_concurrency,
    info.group_rate,
    info.group_rate_source,
    info.declared_group_rate,
    info.last_died_at,
    info.suspended,
    info.held_back,
    info.max_waiting,
    info.max_waiting_source,
    info.declared_max_waiting
   FROM evenkeel._queues_in_use() n(name, every, open, workers, unserved_kinds),
    LATERAL evenkeel._queue_info(n.name, n.*) info(scheduled, ready, running, succeeded, dead, cancelled, oldest_wait_seconds, demand, groups_at_limit, lower_bounds, is_paused, throttled_until, workers, unserved_kinds, concurrency, concurrency_source, declared_concurrency, rate, rate_source, declared_rate, group_concurrency, group_concurrency_source, declared_group_concurrency, group_rate, group_rate_source, declared_group_rate, last_died_at, suspended, held_back, max_waiting, max_waiting_source, declared_max_waiting);


--
-- Name: resource_tier_limits; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.resource_tier_limits AS
 SELECT substr(q.name, 2) AS resource,
    t.tier,
    l.concurrency,
    l.concurrency_source,
    l.declared_concurrency,
    l.rate,
    l.rate_source,
    l.declared_rate
   FROM evenkeel._queue q,
    LATERAL unnest(q.tiers[2:]) t(tier),
    LATERAL evenkeel._resource_limits_of(q.id, t.tier, NULL::text) l(concurrency, concurrency_source, declared_concurrency, rate, rate_source, declared_rate)
  WHERE q.is_resource;


--
-- Name: resources; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.resources AS
 SELECT (n.name COLLATE "C") AS name,
    info.is_defined,
    info.is_paused,
    info.snoozed_until,
    info.running,
    info.keys_at_limit,
    info.waiting_flows,
    info.lower_bounds,
    info.concurrency,
    info.concurrency_source,
    info.declared_concurrency,
    info.rate,
    info.rate_source,
    info.declared_rate
   FROM evenkeel._resource_names() n(name),
    LATERAL evenkeel._resource_info(n.name) info(is_defined, is_paused, snoozed_until, running, keys_at_limit, waiting_flows, lower_bounds, concurrency, concurrency_source, declared_concurrency, rate, rate_source, declared_rate);


--
-- Name: schedules; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.schedules AS
 SELECT _schedule_in_effect.name,
    NULLIF(_schedule_in_effect.group_key, ''::text) AS group_key,
    _schedule_in_effect.declared AS is_declared,
    _schedule_in_effect.cron,
    _schedule_in_effect.time_zone,
    ((_schedule_in_effect.every_ms)::double precision * '00:00:00.001'::interval) AS every,
    _schedule_in_effect.missed_ticks,
    _schedule_in_effect.overlap,
    _schedule_in_effect.queue,
    _schedule_in_effect.kind,
    _schedule_in_effect.priority,
    (_schedule_in_effect.payload)::json AS payload,
    _schedule_in_effect.next_tick,
    _schedule_in_effect.last_tick,
    _schedule_in_effect.last_job_id,
    _schedule_in_effect.error
   FROM evenkeel._schedule_in_effect;


--
-- Name: steps; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.steps AS
 SELECT s.job_id,
    NULLIF(s.name, ''::text) AS name,
    s.kind,
    s.began_at,
    s.ended_at,
    s.until,
    COALESCE(s.value, g.value) AS value,
    ((g.name IS NOT NULL) AND (g.value IS NULL)) AS has_timed_out,
    s.edges AS jobs
   FROM (evenkeel._step s
     LEFT JOIN evenkeel._signal g ON (((s.kind = 'signal'::text) AND (g.job_id = s.job_id) AND (g.name = s.name))));


--
-- Name: subscriptions; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.subscriptions AS
 SELECT _subscription.topic,
    _subscription.kind,
    _subscription.aliases,
    _subscription.queue,
    _subscription.priority,
    _subscription.owner
   FROM evenkeel._subscription;


--
-- Name: tier_limits; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.tier_limits AS
 SELECT q.name AS queue,
    t.tier,
    l.concurrency,
    l.concurrency_source,
    l.declared_concurrency,
    l.rate,
    l.rate_source,
    l.declared_rate,
    l.weight,
    l.weight_source,
    l.declared_weight,
    quota.max_waiting,
    quota.max_waiting_source,
    quota.declared_max_waiting
   FROM evenkeel._queue q,
    LATERAL unnest(q.tiers[2:]) t(tier),
    LATERAL evenkeel._limits_of(q.id, false, t.tier, NULL::text) l(concurrency, concurrency_source, declared_concurrency, rate, rate_source, declared_rate, weight, weight_source, declared_weight),
    LATERAL evenkeel._quota_of(q.id, t.tier, NULL::text) quota(max_waiting, max_waiting_source, declared_max_waiting)
  WHERE (NOT q.is_resource);


--
-- Name: tiers; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.tiers AS
 SELECT (n.name COLLATE "C") AS name,
    info.members,
    info.lower_bounds,
    info.queues,
    ARRAY( SELECT substr(q.name, 2) AS substr
           FROM evenkeel._queue q
          WHERE ((n.name = ANY (q.tiers)) AND q.is_resource)
          ORDER BY q.name) AS resources
   FROM evenkeel._tier_names() n(name),
    LATERAL evenkeel._tier_info(n.name) info(members, lower_bounds, queues);


--
-- Name: usage; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.usage AS
 SELECT u.day,
    u.queue,
    u.kind,
    u.group_key,
    (sum(u.attempts))::bigint AS attempts,
    sum(u.slot_seconds) AS slot_seconds
   FROM ( SELECT u_1.day,
            u_1.queue,
            u_1.kind,
            u_1.group_key,
            u_1.attempts,
            u_1.slot_seconds
           FROM evenkeel._usage u_1
          WHERE (u_1.group_key <> ''::text)
        UNION ALL
         SELECT u_1.day,
            u_1.queue,
            u_1.kind,
            NULL::text AS group_key,
            u_1.attempts,
            u_1.slot_seconds
           FROM evenkeel._usage u_1
          WHERE (u_1.group_key = ''::text)
        UNION ALL
         SELECT evenkeel._utc_day(e.ended_at) AS day,
            e.queue,
            e.kind,
            NULLIF(unnest(e.group_keys), ''::text) AS group_key,
            1 AS attempts,
            unnest(e.seconds) AS slot_seconds
           FROM evenkeel._usage_entry e) u
  GROUP BY u.day, u.queue, u.kind, u.group_key;


--
-- Name: workers; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.workers AS
 SELECT w.id,
    w.name,
    w.started_at,
    w.expires_at AS lease_expires_at,
    evenkeel._holds_lease(w.*, clock_timestamp()) AS is_live,
    w.slots,
    COALESCE(r.jobs, (0)::bigint) AS running,
    ( SELECT jsonb_object_agg(( SELECT q.name
                   FROM evenkeel._queue q
                  WHERE (q.id = served.queue_id)), served.kinds) AS jsonb_object_agg
           FROM ( SELECT k.queue_id,
                    array_agg(k.kind ORDER BY (k.kind COLLATE "C")) AS kinds
                   FROM UNNEST(w.stream_queue_ids, w.kinds) k(queue_id, kind)
                  GROUP BY k.queue_id) served) AS kinds,
    w.is_draining
   FROM (evenkeel._worker w
     LEFT JOIN ( SELECT r_1.worker_id,
            count(*) AS jobs
           FROM evenkeel._running r_1
          WHERE (r_1.era IS NOT NULL)
          GROUP BY r_1.worker_id) r ON ((r.worker_id = w.id)));


--
-- Data for Name: _account; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._account (book, pool, group_key, has_jobs, since, lane, kind, priority, floor, is_lone, vtime, mean, weight, wake_at, charged_until, is_quiet) VALUES
	(4294967296, 1, 'snoozed', true, 0, '\xa054f8fbb3f33aca736e6f6f7a6564', 'task', 0, 5, true, 14, 0.044453885, 1, '2027-01-03 10:12:33.360847+00', NULL, true),
	(4294967296, 1, '', false, 0, NULL, 'charge', 0, 10, false, 34.971935242414474, 0.04194387, 1, '2027-01-02 10:12:43.513782+00', NULL, false);


--
-- Data for Name: _bucket; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._bucket (queue_id, group_key, spent, spent_at, refilled_at, check_at) VALUES
	(1, 'throttled', 1, '2027-01-02 10:12:33.280726+00', '2027-01-02 11:12:33.280726+00', '2027-01-02 11:12:33.280726+00');


--
-- Data for Name: _census; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._census (queue, taken_at, figures) VALUES
	('main', '2027-01-02 10:12:33.311456+00', '{"name":"main","scheduled":0,"ready":6,"running":0,"succeeded":0,"dead":0,"cancelled":0,"oldest_wait_seconds":0.122667,"demand":6,"groups_at_limit":0,"lower_bounds":[],"is_paused":false,"throttled_until":null,"workers":1,"unserved_kinds":[],"concurrency":40,"concurrency_source":"queue","declared_concurrency":50,"rate":{"burst": 90, "claims": 900, "period_seconds": 1},"rate_source":"queue","declared_rate":{"burst": 100, "claims": 1000, "period_seconds": 1},"group_concurrency":3,"group_concurrency_source":"queue","declared_group_concurrency":2,"group_rate":{"burst": 40, "claims": 400, "period_seconds": 1},"group_rate_source":"queue","declared_group_rate":{"burst": 50, "claims": 500, "period_seconds": 1},"last_died_at":null,"suspended":0,"held_back":{},"max_waiting":null,"max_waiting_source":"default","declared_max_waiting":null}');


--
-- Data for Name: _completion; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._completion (job_id, claim, output) VALUES
	(10, 1798884753462601, NULL);


--
-- Data for Name: _deadline; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._deadline (job_id, check_at, group_key) VALUES
	(14, '2125-07-27 10:12:33.54229+00', '');


--
-- Data for Name: _declared; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._declared (queue, scope, name, field, value, worker, since) VALUES
	('main', 'groups', '', 'concurrency', '2', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'groups', '', 'rate', '{"burst": 50.0, "claims": 500, "period_seconds": 1.0}', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'kind', 'charge', '', '{"kind": "charge", "names": null, "queue": "main", "at_most_once": true, "max_attempts": 1, "on_dead_kind": null, "hold_sequence": false, "on_dead_queue": null, "on_dead_priority": null}', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'kind', 'task', '', '{"kind": "task", "names": null, "queue": "main", "at_most_once": false, "max_attempts": 20, "on_dead_kind": "cleanup", "hold_sequence": true, "on_dead_queue": "aftermath", "on_dead_priority": 0}', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'queue', '', 'concurrency', '50', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'queue', '', 'rate', '{"burst": 100.0, "claims": 1000, "period_seconds": 1.0}', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'retention', '', 'cancelled', '300.0', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'retention', '', 'dead', '7776000.0', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'retention', '', 'succeeded', '604800.0', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'tier', 'pro', 'concurrency', '5', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'tier', 'pro', 'rate', '{"burst": 80.0, "claims": 800, "period_seconds": 1.0}', 'old', '2027-01-02 10:12:33.437801+00'),
	('main', 'tier', 'pro', 'weight', '3', 'old', '2027-01-02 10:12:33.437801+00');


--
-- Data for Name: _declarer; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._declarer (worker_id, since, schedules, settings, subscriptions) VALUES
	(310462537475096, '2027-01-02 10:12:33.437801+00', '[{"cron": null, "kind": "task", "name": "declared", "queue": "main", "options": null, "overlap": "allow", "payload": "\"daily\"", "every_ms": 86400000, "priority": null, "group_key": "", "time_zone": null, "missed_ticks": "latest", "delay_seconds": null}]', '[{"name": "charge", "field": "", "queue": "main", "scope": "kind", "value": {"kind": "charge", "names": null, "queue": "main", "at_most_once": true, "max_attempts": 1, "on_dead_kind": null, "hold_sequence": false, "on_dead_queue": null, "on_dead_priority": null}}, {"name": "task", "field": "", "queue": "main", "scope": "kind", "value": {"kind": "task", "names": null, "queue": "main", "at_most_once": false, "max_attempts": 20, "on_dead_kind": "cleanup", "hold_sequence": true, "on_dead_queue": "aftermath", "on_dead_priority": 0}}, {"name": "", "field": "concurrency", "queue": "main", "scope": "queue", "value": 50}, {"name": "", "field": "rate", "queue": "main", "scope": "queue", "value": {"burst": 100.0, "claims": 1000, "period_seconds": 1.0}}, {"name": "", "field": "concurrency", "queue": "main", "scope": "groups", "value": 2}, {"name": "", "field": "rate", "queue": "main", "scope": "groups", "value": {"burst": 50.0, "claims": 500, "period_seconds": 1.0}}, {"name": "pro", "field": "concurrency", "queue": "main", "scope": "tier", "value": 5}, {"name": "pro", "field": "rate", "queue": "main", "scope": "tier", "value": {"burst": 80.0, "claims": 800, "period_seconds": 1.0}}, {"name": "pro", "field": "weight", "queue": "main", "scope": "tier", "value": 3}, {"name": "", "field": "cancelled", "queue": "main", "scope": "retention", "value": 300.0}, {"name": "", "field": "dead", "queue": "main", "scope": "retention", "value": 7776000.0}, {"name": "", "field": "succeeded", "queue": "main", "scope": "retention", "value": 604800.0}]', '[]');


--
-- Data for Name: _due_cursor; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _edge; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _errand; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _error; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _failure; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._failure (job_id, claim, failed_at, attempt, error, error_hash) VALUES
	(2, 1798884753214485, '2027-01-02 10:12:33.339824+00', 1, 'no such account', NULL),
	(3, 1798884753214485, '2027-01-02 10:12:33.339824+00', 1, 'timed out', NULL),
	(6, 1798884753214485, '2027-01-02 10:12:33.339824+00', 1, 'no such account', NULL);


--
-- Data for Name: _finished; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._finished (started_at, finished_at, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload, state, output, kept_finished_at) VALUES
	('2027-01-02 10:12:33.247435+00', '2027-01-02 10:12:33.31308+00', 1, '2027-01-02 10:12:33.159485+00', '2027-01-02 10:12:33.159485+00', 1, 0, 0, 'main', 'task', 'throttled', NULL, '"succeeded"', 'succeeded', '"it''s \"über\" \\ 🎉"', NULL),
	('2027-01-02 10:12:33.247435+00', '2027-01-02 10:12:33.339824+00', 2, '2027-01-02 10:12:33.159485+00', '2027-01-02 10:12:33.159485+00', 1, 0, 0, 'main', 'task', '', NULL, '"dead"', 'dead', NULL, NULL),
	('2027-01-02 10:12:33.247435+00', '2027-01-02 10:12:33.339824+00', 6, '2027-01-02 10:12:33.159485+00', '2027-01-02 10:12:33.159485+00', 1, 0, 0, 'main', 'task', '', '{"sequence_key": "held"}', '"holds its sequence"', 'dead', NULL, NULL),
	(NULL, '2027-01-02 10:12:33.559574+00', 22, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', '', NULL, '"cancelled"', 'cancelled', NULL, NULL);


--
-- Data for Name: _flow; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _hold; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _holding; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _kind; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._kind (queue, kind, max_attempts, hold_sequence, at_most_once, on_dead_queue, on_dead_kind, on_dead_priority, names) VALUES
	('main', 'charge', 1, false, true, NULL, NULL, NULL, NULL),
	('main', 'task', 20, true, false, 'aftermath', 'cleanup', 0, NULL);


--
-- Data for Name: _kind_move; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _limit; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._limit (queue_id, scope, name, declared, concurrency, rate, weight, paused, max_waiting) VALUES
	(1, 'queue', '', false, 40, '(900,1,90)', NULL, NULL, NULL),
	(1, 'groups', '', false, 3, '(400,1,40)', NULL, NULL, NULL),
	(1, 'tier', 'free', false, 1, NULL, NULL, NULL, NULL),
	(1, 'group', 'acme', false, 7, NULL, 4, NULL, NULL),
	(1, 'group', 'throttled', false, NULL, '(1,3600,1)', NULL, NULL, NULL),
	(1, 'group', 'stopped', false, 0, NULL, NULL, NULL, NULL),
	(2, 'queue', '', false, NULL, NULL, NULL, true, NULL),
	(1, 'groups', '', true, 2, '(500,1,50)', NULL, NULL, NULL),
	(1, 'queue', '', true, 50, '(1000,1,100)', NULL, NULL, NULL),
	(1, 'tier', 'pro', true, 5, '(800,1,80)', 3, NULL, NULL),
	(1, 'group', 'paused', false, NULL, NULL, NULL, true, NULL);


--
-- Data for Name: _limit_change; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _mail; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._mail (xid, entries, queue, arrivals, receipts) VALUES
	('764', 1, 'aftermath', '{"(\"\\\\xdde5aa78d81db4cd\",cleanup,\"\",0,7,f)"}', NULL),
	('793', 6, 'main', '{"(\"\\\\xa054f8fbb3f33aca6269726368\",task,birch,0,18,t)","(\"\\\\xa054f8fbb3f33aca61636d65\",task,acme,7,12,f)","(\"\\\\xa054f8fbb3f33aca7468726f74746c6564\",task,throttled,0,20,t)","(\"\\\\xa054f8fbb3f33aca706175736564\",task,paused,0,19,t)","(\"\\\\xa054f8fbb3f33aca\",task,\"\",0,14,f)","(\"\\\\xa054f8fbb3f33aca73746f70706564\",task,stopped,0,21,t)"}', NULL),
	('796', 1, 'mail', '{"(\"\\\\x2ccb097049ab362c\",welcome,\"\",0,26,t)"}', NULL);


--
-- Data for Name: _migration; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._migration (version, compatible_from, applied_at) VALUES
	(1, 1, '2027-01-02 10:12:32.97292+00'),
	(2, 2, '2027-01-02 10:12:32.97292+00');


--
-- Data for Name: _note; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._note (queue, news, sequence, group_keys, told) VALUES
	('main', 'joined_sequence', '\x38efc6a532c718007f43cd8243a894071d8a2b45022e56076c6a99c457d92d9b', NULL, NULL),
	('main', 'joined_sequence', '\xb3622c5aa01ae851694dc51f68f22f24e44994ffb0f9186097cb690ce8185082', NULL, NULL);


--
-- Data for Name: _payload; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _pooled_kind; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._pooled_kind (queue_id, kind, pool) VALUES
	(1, 'charge', 1),
	(1, 'task', 1),
	(3, 'pulled', 1);


--
-- Data for Name: _progress; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._progress (job_id, claim, progress) VALUES
	(1, 1798884753214485, '50'),
	(2, 1798884753214485, '50'),
	(4, 1798884753214485, '50'),
	(6, 1798884753214485, '50'),
	(3, 1798884753214485, '50'),
	(5, 1798884753214485, '50'),
	(9, 1798884753462601, '50'),
	(10, 1798884753462601, '100'),
	(27, 1798884753595802, '1798884753595802'),
	(28, 1798884753615107, '1798884753615107'),
	(29, 1798884753728547, '1798884753728547');


--
-- Data for Name: _queue; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._queue (id, name, paused, concurrency, rate, tiers, tier_concurrencies, tier_rates, tier_weights, has_groups, all_capped, spare_pool, closed_pools, era, era_began_at, era_lasts_until, first_era, mail_xids, mail_server_started_at, is_removed) OVERRIDING SYSTEM VALUE VALUES
	(2, 'mail', true, NULL, NULL, '{""}', '{2147483647}', '{NULL}', '{1}', false, false, -1, NULL, 0, '-infinity', '-infinity', 0, NULL, NULL, false),
	(1, 'main', false, 40, '(900,1,90)', '{"",free,pro}', '{3,1,5}', '{"(400,1,40)","(400,1,40)","(800,1,80)"}', '{1,1,3}', true, true, -2, NULL, 0, '-infinity', '-infinity', 0, NULL, NULL, false),
	(3, 'pulled', false, NULL, NULL, '{""}', '{2147483647}', '{NULL}', '{1}', false, false, -2, NULL, 0, '-infinity', '-infinity', 0, NULL, NULL, false);


--
-- Data for Name: _ready; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._ready (lane, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload) VALUES
	('\xdde5aa78d81db4cd', 7, '2027-01-02 10:12:33.354428+00', '2027-01-02 10:12:33.354428+00', 0, 0, 0, 'aftermath', 'cleanup', '', '{"dead_job": {"id": 2, "error": "no such account"}}', '"dead"'),
	('\xdde5aa78d81db4cd', 8, '2027-01-02 10:12:33.354428+00', '2027-01-02 10:12:33.354428+00', 0, 0, 0, 'aftermath', 'cleanup', '', '{"dead_job": {"id": 6, "error": "no such account"}}', '"holds its sequence"'),
	('\xa054f8fbb3f33aca736e6f6f7a6564', 5, '2027-01-02 10:12:33.159485+00', '2027-01-02 10:12:33.366325+00', 0, 0, 0, 'main', 'task', 'snoozed', '{"snoozes": 1, "delay_cause": "snooze"}', '"snoozed its group"'),
	('\xa054f8fbb3f33aca61636d65', 12, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 7, 'main', 'task', 'acme', '{"timeout_ms": 60000, "max_attempts": 3}', '"ready"'),
	('\xa054f8fbb3f33aca', 14, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', '', '{"deadline": "2125-07-27T10:12:33.54229+00:00"}', '"with a deadline"'),
	('\xa054f8fbb3f33aca', 15, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', '', '{"sequence_key": "steps"}', '"first"'),
	('\xa054f8fbb3f33ac8', 16, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 9, 'main', 'task', '', '{"sequence_key": "steps"}', '"second"'),
	('\xa054f8fbb3f33ac8', 17, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', '', '{"sequence_key": "held"}', '"held up"'),
	('\xa054f8fbb3f33aca6269726368', 18, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', 'birch', NULL, '"at its limit"'),
	('\xa054f8fbb3f33aca706175736564', 19, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', 'paused', NULL, '"parked"'),
	('\xa054f8fbb3f33aca7468726f74746c6564', 20, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', 'throttled', NULL, '"throttled"'),
	('\xa054f8fbb3f33aca73746f70706564', 21, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', 'stopped', NULL, '"stopped"'),
	('\xa054f8fbb3f33aca61636d65', 23, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', 'acme', '{"unique_key": "a", "unique_until": "finished"}', '"unique"'),
	('\xa054f8fbb3f33aca', 24, '2027-01-02 10:12:33.54229+00', '2027-01-02 10:12:33.54229+00', 0, 0, 0, 'main', 'task', '', '{"unique_key": "b", "unique_for_ms": 86400000}', '"once a day"'),
	('\x2ccb097049ab362c', 26, '2027-01-02 10:12:33.570405+00', '2027-01-02 10:12:33.570405+00', 0, 0, 0, 'mail', 'welcome', '', NULL, '"published"');


--
-- Data for Name: _recheck; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _rollup; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._rollup (queue, minute, started, succeeded, failed, waited_seconds, longest_wait_seconds, backlog_change) VALUES
	('main', '2027-01-02 10:12:00+00', 9, 1, 3, 0.7181609999999999, 0.08795, 0);


--
-- Data for Name: _round; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._round (book, kinds_hash, kinds, pool, is_partial, vtime, next_key, horizon, rivals_since, behind_since, has_siblings, seconds_used, wants_until) VALUES
	(4294967296, 1426921776636024294, 2, 1, false, 25, '', NULL, '2027-01-02 10:12:33.474731+00', NULL, false, 0, NULL),
	(12884901888, 979974244851230194, 1, 1, false, 0, '', NULL, NULL, NULL, false, 0, NULL);


--
-- Data for Name: _running; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._running (claim, started_at, worker_id, call_number, expires_at, queue_id, attempts_allowed, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload, cancelling, capped, completion_barred, era, kinds_hash, expected, batch) VALUES
	(1798884753462601, '2027-01-02 10:12:33.474731+00', 310462537475096, 1, NULL, 1, 20, 9, '2027-01-02 10:12:33.411244+00', '2027-01-02 10:12:33.411244+00', 1, 0, 0, 'main', 'task', 'birch', NULL, '"lost"', false, true, NULL, 0, 1426921776636024294, NULL, NULL),
	(1798884753462601, '2027-01-02 10:12:33.474731+00', 310462537475096, 1, NULL, 1, 20, 10, '2027-01-02 10:12:33.411244+00', '2027-01-02 10:12:33.411244+00', 1, 0, 0, 'main', 'task', '', NULL, '"completed"', false, true, NULL, 0, 1426921776636024294, 0.04194387, NULL),
	(1798884753462601, '2027-01-02 10:12:33.474731+00', 310462537475096, 1, NULL, 1, 1, 11, '2027-01-02 10:12:33.411244+00', '2027-01-02 10:12:33.411244+00', 1, 0, 0, 'main', 'charge', '', NULL, '"at most once"', false, true, NULL, 0, 1426921776636024294, 0.04194387, NULL),
	(1798884753595802, '2027-01-02 10:12:33.59433+00', NULL, NULL, '2027-01-03 10:12:33.59433+00', 3, 20, 27, '2027-01-02 10:12:33.574557+00', '2027-01-02 10:12:33.574557+00', 1, 0, 0, 'pulled', 'pulled', '', NULL, '"fetched"', false, false, NULL, 0, 979974244851230194, NULL, NULL),
	(1798884753615107, '2027-01-02 10:12:33.621805+00', NULL, NULL, '2027-01-02 10:15:33.621805+00', 3, 20, 28, '2027-01-02 10:12:33.603602+00', '2027-01-02 10:12:33.603602+00', 1, 0, 0, 'pulled', 'pulled', '', NULL, '"lapsed"', false, false, NULL, 0, 979974244851230194, NULL, NULL),
	(1798884753728547, '2027-01-02 10:12:33.650226+00', NULL, NULL, '2027-01-02 10:15:33.650226+00', 3, 20, 29, '2027-01-02 10:12:33.63257+00', '2027-01-02 10:12:33.63257+00', 1, 0, 0, 'pulled', 'pulled', '', NULL, '"stopping"', true, false, NULL, 0, 979974244851230194, NULL, NULL);


--
-- Data for Name: _schedule; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._schedule (group_key, name, declared, declared_by, cron, time_zone, every_ms, missed_ticks, overlap, queue, kind, priority, delay_seconds, options, payload, settled_until, due_at, last_tick, last_job_id, error) VALUES
	('', 'often', false, NULL, NULL, NULL, 480000, 'latest', 'skip', 'main', 'task', 0, NULL, NULL, '"tick"', '2027-01-02 10:12:33.151631+00', '2027-01-02 10:20:33.151631+00', NULL, NULL, NULL),
	('acme', 'yearly', false, NULL, '0 9 1 1 *', 'Europe/Berlin', NULL, 'all', 'allow', 'main', 'task', 2, NULL, NULL, '"new year"', '2027-01-02 10:12:33.157829+00', '2028-01-01 08:00:00+00', NULL, NULL, NULL),
	('', 'declared', true, '{310462537475096}', NULL, NULL, 86400000, 'latest', 'allow', 'main', 'task', 0, NULL, NULL, '"daily"', '2027-01-02 10:12:33.187233+00', '2027-01-03 10:12:33.187233+00', NULL, NULL, NULL);


--
-- Data for Name: _scheduled; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._scheduled (id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload) VALUES
	(3, '2027-01-02 10:12:33.159485+00', '2027-01-03 10:12:33.339824+00', 1, 0, 0, 'main', 'task', '', NULL, '"retried"'),
	(4, '2027-01-02 10:12:33.159485+00', '2027-01-03 10:12:33.339824+00', 0, 0, 0, 'main', 'task', '', '{"snoozes": 1, "delay_cause": "snooze"}', '"snoozed"'),
	(13, '2027-01-02 10:12:33.54229+00', '2027-01-03 10:12:33.54229+00', 0, 0, 0, 'main', 'task', 'acme', NULL, '"scheduled"'),
	(25, '2027-01-02 10:12:33.54229+00', '2027-01-03 10:12:33.54229+00', 0, 0, 0, 'main', 'task', '', '{"unique_key": "c", "debounce_ms": 86400000, "max_wait_ms": 172800000}', '"debounced"');


--
-- Data for Name: _sequence; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._sequence (sequence, waiting, job_id) VALUES
	('\x38efc6a532c718007f43cd8243a894071d8a2b45022e56076c6a99c457d92d9b', false, 6),
	('\xb3622c5aa01ae851694dc51f68f22f24e44994ffb0f9186097cb690ce8185082', true, 15),
	('\xb3622c5aa01ae851694dc51f68f22f24e44994ffb0f9186097cb690ce8185082', true, 16),
	('\x38efc6a532c718007f43cd8243a894071d8a2b45022e56076c6a99c457d92d9b', true, 17);


--
-- Data for Name: _settlement; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _signal; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _snooze; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._snooze (queue_id, group_key, until) VALUES
	(1, 'snoozed', '2027-01-03 10:12:33.360847+00');


--
-- Data for Name: _step; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _subscription; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._subscription (topic, kind, aliases, queue, priority, owner) VALUES
	('signed_up', 'welcome', '{}', 'mail', 0, 'suite');


--
-- Data for Name: _tier_member; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._tier_member (group_key, tier) VALUES
	('acme', 'pro'),
	('birch', 'free');


--
-- Data for Name: _unique; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._unique (key, job_id, held_until, check_at) VALUES
	('\x7461736b000062', 24, 'time', '2027-01-03 10:12:33.54516+00'),
	('\x7461736b000063', 25, 'started', '2027-01-03 10:12:33.545568+00'),
	('\x7461736b0061636d650061', 23, 'finished', '2027-01-03 10:12:33.545609+00');


--
-- Data for Name: _usage; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._usage (attempts, slot_seconds, day, group_key, queue, kind) VALUES
	(1, 0.020064363, '2027-01-02', 'throttled', 'main', 'task'),
	(4, 0.167775485, '2027-01-02', '', 'main', 'task'),
	(1, 0.044453887, '2027-01-02', 'snoozed', 'main', 'task');


--
-- Data for Name: _usage_entry; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _waiter; Type: TABLE DATA; Schema: evenkeel; Owner: -
--



--
-- Data for Name: _worker; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._worker (id, name, slots, queue_ids, kinds, streams, stream_queue_ids, at_most_once_kinds, lease, started_at, expires_at, dead, abandoned_call, is_draining, lock_file) VALUES
	(310462537475096, 'old', 3, '{1}', '{task,charge}', '{"\\xa054f8fbb3f33aca","\\xc67e47438d3136b6"}', '{1,1}', '{charge}', '00:00:30', '2027-01-02 10:12:33.435767+00', '2027-01-02 10:13:03.435701+00', false, 0, false, '{"boot": "fe80b719-be74-4474-b6dd-7d7f91ae1ab1", "inode": 16838, "token": 9745567107486035619, "device": 31}');


--
-- Name: _claim_token; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._claim_token', 1798884753728547, true);


--
-- Name: _job_id; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._job_id', 29, true);


--
-- Name: _limit_change_id_seq; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._limit_change_id_seq', 1, false);


--
-- Name: _queue_id_seq; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._queue_id_seq', 3, true);


--
-- Name: _account _account_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._account
    ADD CONSTRAINT _account_pkey PRIMARY KEY (book, group_key, pool);


--
-- Name: _bucket _bucket_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._bucket
    ADD CONSTRAINT _bucket_pkey PRIMARY KEY (group_key, queue_id);


--
-- Name: _census _census_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._census
    ADD CONSTRAINT _census_pkey PRIMARY KEY (queue);


--
-- Name: _completion _completion_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._completion
    ADD CONSTRAINT _completion_pkey PRIMARY KEY (job_id, claim);


--
-- Name: _deadline _deadline_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._deadline
    ADD CONSTRAINT _deadline_pkey PRIMARY KEY (job_id);


--
-- Name: _declared _declared_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._declared
    ADD CONSTRAINT _declared_pkey PRIMARY KEY (queue, scope, name, field);


--
-- Name: _declarer _declarer_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._declarer
    ADD CONSTRAINT _declarer_pkey PRIMARY KEY (worker_id);


--
-- Name: _edge _edge_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._edge
    ADD CONSTRAINT _edge_pkey PRIMARY KEY (job_id, step, state, place);


--
-- Name: _failure _failure_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._failure
    ADD CONSTRAINT _failure_pkey PRIMARY KEY (job_id, claim);


--
-- Name: _finished _finished_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._finished
    ADD CONSTRAINT _finished_pkey PRIMARY KEY (id);


--
-- Name: _flow _flow_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._flow
    ADD CONSTRAINT _flow_pkey PRIMARY KEY (lane, book);


--
-- Name: _hold _hold_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._hold
    ADD CONSTRAINT _hold_pkey PRIMARY KEY (group_key, name);


--
-- Name: _holding _holding_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._holding
    ADD CONSTRAINT _holding_pkey PRIMARY KEY (job_id, resource_id, key);


--
-- Name: _kind_move _kind_move_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._kind_move
    ADD CONSTRAINT _kind_move_pkey PRIMARY KEY (queue, kind);


--
-- Name: _kind _kind_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._kind
    ADD CONSTRAINT _kind_pkey PRIMARY KEY (queue, kind);


--
-- Name: _limit_change _limit_change_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._limit_change
    ADD CONSTRAINT _limit_change_pkey PRIMARY KEY (id);


--
-- Name: _limit _limit_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._limit
    ADD CONSTRAINT _limit_pkey PRIMARY KEY (queue_id, scope, name, declared);


--
-- Name: _migration _migration_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._migration
    ADD CONSTRAINT _migration_pkey PRIMARY KEY (version);


--
-- Name: _payload _payload_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._payload
    ADD CONSTRAINT _payload_pkey PRIMARY KEY (job_id, created_at);


--
-- Name: _pooled_kind _pooled_kind_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._pooled_kind
    ADD CONSTRAINT _pooled_kind_pkey PRIMARY KEY (queue_id, kind);


--
-- Name: _progress _progress_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._progress
    ADD CONSTRAINT _progress_pkey PRIMARY KEY (job_id);


--
-- Name: _queue _queue_name_key; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._queue
    ADD CONSTRAINT _queue_name_key UNIQUE (name);


--
-- Name: _queue _queue_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._queue
    ADD CONSTRAINT _queue_pkey PRIMARY KEY (id);


--
-- Name: _ready _ready_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._ready
    ADD CONSTRAINT _ready_pkey PRIMARY KEY (id);


--
-- Name: _rollup _rollup_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._rollup
    ADD CONSTRAINT _rollup_pkey PRIMARY KEY (queue, minute);


--
-- Name: _round _round_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._round
    ADD CONSTRAINT _round_pkey PRIMARY KEY (book, kinds_hash);


--
-- Name: _running _running_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._running
    ADD CONSTRAINT _running_pkey PRIMARY KEY (id);


--
-- Name: _schedule _schedule_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._schedule
    ADD CONSTRAINT _schedule_pkey PRIMARY KEY (group_key, name, declared);


--
-- Name: _scheduled _scheduled_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._scheduled
    ADD CONSTRAINT _scheduled_pkey PRIMARY KEY (id);


--
-- Name: _sequence _sequence_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._sequence
    ADD CONSTRAINT _sequence_pkey PRIMARY KEY (sequence, waiting, job_id);


--
-- Name: _signal _signal_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._signal
    ADD CONSTRAINT _signal_pkey PRIMARY KEY (job_id, name);


--
-- Name: _step _step_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._step
    ADD CONSTRAINT _step_pkey PRIMARY KEY (job_id, name);


--
-- Name: _subscription _subscription_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._subscription
    ADD CONSTRAINT _subscription_pkey PRIMARY KEY (topic, kind, queue);


--
-- Name: _tier_member _tier_member_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._tier_member
    ADD CONSTRAINT _tier_member_pkey PRIMARY KEY (group_key);


--
-- Name: _unique _unique_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._unique
    ADD CONSTRAINT _unique_pkey PRIMARY KEY (key);


--
-- Name: _usage _usage_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._usage
    ADD CONSTRAINT _usage_pkey PRIMARY KEY (day, group_key, queue, kind);


--
-- Name: _waiter _waiter_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._waiter
    ADD CONSTRAINT _waiter_pkey PRIMARY KEY (lane, resource_id, key);


--
-- Name: _worker _worker_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._worker
    ADD CONSTRAINT _worker_pkey PRIMARY KEY (id);


--
-- Name: _account_idle; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _account_idle ON evenkeel._account USING btree (book, wake_at) WHERE (NOT has_jobs);


--
-- Name: _account_in_order; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _account_in_order ON evenkeel._account USING btree (book, wake_at, pool, vtime) WHERE ((vtime IS NOT NULL) AND has_jobs);


--
-- Name: _account_in_ring; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _account_in_ring ON evenkeel._account USING btree (book, pool, group_key) WHERE (vtime IS NULL);


--
-- Name: _bucket_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _bucket_by_time ON evenkeel._bucket USING btree (check_at);


--
-- Name: _deadline_by_slot; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _deadline_by_slot ON evenkeel._deadline USING btree (evenkeel._due_slot(check_at, group_key), check_at) WHERE (evenkeel._due_slot(check_at, group_key) IS NOT NULL);


--
-- Name: _deadline_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _deadline_by_time ON evenkeel._deadline USING btree (check_at);


--
-- Name: _due_cursor_by_walk; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _due_cursor_by_walk ON evenkeel._due_cursor USING btree (walk);


--
-- Name: _edge_by_target; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _edge_by_target ON evenkeel._edge USING btree (target_id);


--
-- Name: _errand_by_job; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _errand_by_job ON evenkeel._errand USING btree (job_id);


--
-- Name: _errand_by_slot; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _errand_by_slot ON evenkeel._errand USING btree (evenkeel._due_slot(due_at, group_key), due_at) WHERE (evenkeel._due_slot(due_at, group_key) IS NOT NULL);


--
-- Name: _errand_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _errand_by_time ON evenkeel._errand USING btree (due_at);


--
-- Name: _error_by_hash; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _error_by_hash ON evenkeel._error USING btree (hash);


--
-- Name: _error_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _error_by_time ON evenkeel._error USING btree (check_at);


--
-- Name: _failure_by_error; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _failure_by_error ON evenkeel._failure USING btree (error_hash) WHERE (error_hash IS NOT NULL);


--
-- Name: _finished_by_age; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _finished_by_age ON evenkeel._finished USING btree (queue, state, finished_at);


--
-- Name: _finished_unsuccessful; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _finished_unsuccessful ON evenkeel._finished USING btree (id) WHERE (state <> 'succeeded'::evenkeel._final_state);


--
-- Name: _flow_in_order; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _flow_in_order ON evenkeel._flow USING btree (book, group_key, pool, priority DESC, job_id);


--
-- Name: _holding_by_key; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _holding_by_key ON evenkeel._holding USING btree (key, resource_id);


--
-- Name: _limit_quotas; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _limit_quotas ON evenkeel._limit USING btree (queue_id) WHERE (max_waiting IS NOT NULL);


--
-- Name: _mail_by_queue; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _mail_by_queue ON evenkeel._mail USING btree (queue, xid);


--
-- Name: _note_by_queue; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _note_by_queue ON evenkeel._note USING btree (queue, news);


--
-- Name: _ready_in_turn; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _ready_in_turn ON evenkeel._ready USING btree (lane, priority DESC, id);


--
-- Name: _recheck_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _recheck_by_time ON evenkeel._recheck USING btree (queue_id, due_at);


--
-- Name: _recheck_of_gathering; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _recheck_of_gathering ON evenkeel._recheck USING btree (((gathering).lane)) WHERE ((gathering).lane IS NOT NULL);


--
-- Name: _rollup_by_age; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _rollup_by_age ON evenkeel._rollup USING btree (minute);


--
-- Name: _running_by_group; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _running_by_group ON evenkeel._running USING btree (group_key, queue_id, era);


--
-- Name: _running_by_queue; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _running_by_queue ON evenkeel._running USING btree (queue_id, expires_at, era) WHERE ((expires_at IS NOT NULL) OR capped);


--
-- Name: _running_watched; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _running_watched ON evenkeel._running USING btree (worker_id) WHERE (cancelling OR (rescues >= 2));


--
-- Name: _schedule_by_slot; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _schedule_by_slot ON evenkeel._schedule USING btree (evenkeel._due_slot(due_at, group_key), due_at) WHERE (evenkeel._due_slot(due_at, group_key) IS NOT NULL);


--
-- Name: _schedule_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _schedule_by_time ON evenkeel._schedule USING btree (due_at);


--
-- Name: _schedule_declared; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _schedule_declared ON evenkeel._schedule USING btree (declared) WHERE declared;


--
-- Name: _scheduled_by_group; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _scheduled_by_group ON evenkeel._scheduled USING btree (queue, group_key) WHERE (group_key <> ''::text);


--
-- Name: _scheduled_by_slot; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _scheduled_by_slot ON evenkeel._scheduled USING btree (queue, evenkeel._due_slot(run_at, group_key), run_at) WHERE (evenkeel._due_slot(run_at, group_key) IS NOT NULL);


--
-- Name: _scheduled_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _scheduled_by_time ON evenkeel._scheduled USING btree (queue, run_at);


--
-- Name: _settlement_by_resource; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _settlement_by_resource ON evenkeel._settlement USING btree (resource_id);


--
-- Name: _snooze_by_group; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _snooze_by_group ON evenkeel._snooze USING btree (queue_id, group_key);


--
-- Name: _snooze_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _snooze_by_time ON evenkeel._snooze USING btree (until);


--
-- Name: _tier_member_by_tier; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _tier_member_by_tier ON evenkeel._tier_member USING btree (tier);


--
-- Name: _unique_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _unique_by_time ON evenkeel._unique USING btree (check_at);


--
-- Name: _waiter_granted; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _waiter_granted ON evenkeel._waiter USING btree (resource_id, key, granted_until) WHERE (granted_until IS NOT NULL);


--
-- Name: _waiter_in_line; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _waiter_in_line ON evenkeel._waiter USING btree (resource_id, key, vtime, since);


--
-- Name: _waiter_passed_over; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _waiter_passed_over ON evenkeel._waiter USING btree (resource_id, key) WHERE (grants >= 3);


--
-- Name: _ready _mail_arrivals; Type: TRIGGER; Schema: evenkeel; Owner: -
--

CREATE TRIGGER _mail_arrivals AFTER INSERT ON evenkeel._ready REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION evenkeel._mail_arrivals();


--
-- Name: _ready _mail_moved_arrivals; Type: TRIGGER; Schema: evenkeel; Owner: -
--

CREATE TRIGGER _mail_moved_arrivals AFTER UPDATE ON evenkeel._ready REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION evenkeel._mail_arrivals();


--
-- Name: _limit_change make_at_commit; Type: TRIGGER; Schema: evenkeel; Owner: -
--

CREATE CONSTRAINT TRIGGER make_at_commit AFTER INSERT ON evenkeel._limit_change DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION evenkeel._make_limit_changes();

ALTER TABLE evenkeel._limit_change ENABLE ALWAYS TRIGGER make_at_commit;


--
-- Name: FUNCTION _advance_ids(); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._advance_ids() FROM PUBLIC;


--
-- Name: FUNCTION _fan_out(topic text, group_key text, payload text, run_at timestamp with time zone, options jsonb, notify boolean); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._fan_out(topic text, group_key text, payload text, run_at timestamp with time zone, options jsonb, notify boolean) FROM PUBLIC;


--
-- Name: FUNCTION _insert(queues text[], kinds text[], group_keys text[], payloads text[], priorities smallint[], run_ats timestamp with time zone[], delays double precision[], options jsonb[], notify boolean, ids bigint[]); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._insert(queues text[], kinds text[], group_keys text[], payloads text[], priorities smallint[], run_ats timestamp with time zone[], delays double precision[], options jsonb[], notify boolean, ids bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION _new_ids(jobs integer); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._new_ids(jobs integer) FROM PUBLIC;


--
-- Name: FUNCTION _raise_claim_tokens(); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._raise_claim_tokens() FROM PUBLIC;


--
-- Name: FUNCTION _repair_ids(has_collided boolean); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._repair_ids(has_collided boolean) FROM PUBLIC;


--
-- Name: FUNCTION _send_signal(job_id bigint, name text, value text, notify boolean); Type: ACL; Schema: evenkeel; Owner: -
--

REVOKE ALL ON FUNCTION evenkeel._send_signal(job_id bigint, name text, value text, notify boolean) FROM PUBLIC;


--
-- Name: TABLE _migration; Type: ACL; Schema: evenkeel; Owner: -
--

GRANT SELECT ON TABLE evenkeel._migration TO PUBLIC;


--
-- PostgreSQL database dump complete
--


