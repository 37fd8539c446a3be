-- Released: 001.sql 28b161c0f94c269971579934e5d6280f51ca45be1ecfd3591bc0cc615e6ddd7d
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
-- Name: _claimer; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._claimer AS (
	claim bigint,
	queue_id integer,
	kinds text[],
	attempts_allowed integer[],
	worker_id bigint,
	call_number bigint,
	lease interval,
	capped boolean,
	group_slots integer
);


--
-- Name: _debt; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._debt AS (
	group_key text COLLATE pg_catalog."C",
	starts integer,
	concurrency integer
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
	error_contains text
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
	declared_weight integer
);


--
-- Name: _news; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._news AS ENUM (
    'left_sequence',
    'changed_tier',
    'joined_sequence'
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
-- Name: _scope; Type: TYPE; Schema: evenkeel; Owner: -
--

CREATE TYPE evenkeel._scope AS ENUM (
    'queue',
    'groups',
    'tier',
    'group'
);


--
-- Name: _abandon(bigint, bigint[]); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._abandon(IN worker_id bigint, IN calls bigint[], OUT done boolean)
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
-- Name: _add_rollups(json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._add_rollups(counts json) RETURNS void
    LANGUAGE sql
    AS $$
    insert into "evenkeel"._rollup as r
    select c.queue, date_trunc('minute', statement_timestamp(), 'UTC'),
        sum(c.started), sum(c.succeeded), sum(c.failed), sum(c.waited_micros) / 1e6, max(c.longest_wait_micros) / 1e6
    from json_to_recordset(counts)
        c(queue text, started bigint, succeeded bigint, failed bigint, waited_micros numeric, longest_wait_micros numeric)
    group by c.queue order by c.queue
    on conflict (queue, minute) do update set
        started = r.started + excluded.started,
        succeeded = r.succeeded + excluded.succeeded,
        failed = r.failed + excluded.failed,
        waited_seconds = r.waited_seconds + excluded.waited_seconds,
        longest_wait_seconds = greatest(r.longest_wait_seconds, excluded.longest_wait_seconds)
$$;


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
        where substr(j.lane, 1, 8) = "evenkeel"._behind("evenkeel"._stream(queue, j.kind))
    ), advanced as (
        update "evenkeel"._ready j set lane = "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, false)
        where j.ctid = any(array(select h.place from heads h where h.is_ours))
    )
    -- A job that someone else has locked is left for a later claim.
    insert into "evenkeel"._note (queue, news, sequence)
    select queue, 'joined_sequence', h.sequence from heads h where not h.is_ours;
    return found;
end $$;


--
-- Name: _announce(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._announce(queue text, group_key text) RETURNS void
    LANGUAGE sql
    AS $$
    select pg_notify("evenkeel"._channel(), E'ready\t' || queue || coalesce(E'\t' || group_key, ''))
$$;


--
-- Name: _announce_due(text, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._announce_due(queue text, run_at timestamp with time zone) RETURNS void
    LANGUAGE sql
    AS $$
    select pg_notify("evenkeel"._channel(), concat_ws(
        E'\t', 'due', queue, greatest(ceil(date_part('epoch', run_at - clock_timestamp()) * 1000), 0)::int))
    where run_at < clock_timestamp() + interval '1 minute'
$$;


--
-- Name: _apply_declarations(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._apply_declarations() RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    -- So that a schedule keeps its place while all its workers are down.
    keep_undeclared constant interval := '7 days';
begin
    delete from "evenkeel"._declarer d where not "evenkeel"._is_joined(d.worker_id);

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
-- Name: _awake(integer, bytea[], text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._awake(queue_id integer, streams bytea[], next_key text, most integer) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    group_keys text[];
begin
    with awake as materialized (
        select first.* from unnest(streams) s(stream), lateral (
            select p.ctid, p.stream, p.group_key from "evenkeel"._parked p
            where p.queue_id = queue_id and p.stream = s.stream and p.wake_at = '-infinity' and p.group_key >= next_key
            order by p.group_key limit most
        ) first
    ), dry as (
        delete from "evenkeel"._parked p
        where p.ctid = any(array(
            select a.ctid from awake a
            where not exists (select from "evenkeel"._first_in("evenkeel"._lane("evenkeel"._parked_stream(a.stream), a.group_key)))))
    )
    select array_agg(a.group_key) into group_keys from awake a;
    return group_keys;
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
-- Name: _behind(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._behind(stream bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select set_byte(stream, 7, get_byte(stream, 7) # 2)
$$;


--
-- Name: _cancel(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._cancel(job_ids bigint[]) RETURNS bigint[]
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
        perform pg_notify("evenkeel"._channel(), 'poll');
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
-- Name: _census(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._census(queue text) RETURNS json
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    figures json;
begin
    select c.figures into figures from "evenkeel"._census c
    where c.queue = queue and c.taken_at between clock_timestamp() - interval '5 seconds' and clock_timestamp();
    if found or not pg_try_advisory_xact_lock('"evenkeel"._census'::regclass::oid::int, ("evenkeel"._queue_row(queue)).id) then
        return figures;
    end if;

    figures := (select to_json(q) from (select queue as name, * from "evenkeel"._queue_info(queue)) q);
    insert into "evenkeel"._census values (queue, clock_timestamp(), figures)
    on conflict on constraint _census_pkey do update set taken_at = excluded.taken_at, figures = excluded.figures;
    return figures;
end $$;


--
-- Name: _change(text, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change(action text, job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._commit_durably();
    case action
        when 'cancel' then return "evenkeel"._cancel(job_ids);
        when 'retry' then return "evenkeel"._retry(job_ids);
        when 'run_now' then return "evenkeel"._run_now(job_ids);
        when 'delete' then return "evenkeel"._delete(job_ids);
    end case;
end $$;


--
-- Name: _change_batch(text, evenkeel._filter, bigint, bigint, boolean, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_batch(action text, filter evenkeel._filter, low bigint, high bigint, newest_first boolean, batch integer, OUT matched integer, OUT changed integer, OUT stopping integer, OUT missed bigint[], OUT reached bigint) RETURNS record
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
    changed_ids bigint[];
begin
    select f.ids, f.reached into matched_ids, reached from "evenkeel"._find(filter, low, high, newest_first, batch) f;
    matched := cardinality(matched_ids);

    filter.ids := "evenkeel"._hold(matched_ids);
    missed := array(select unnest(matched_ids) except select unnest(filter.ids));
    -- A job may have changed before it was locked: a dead one that was just retried must not be deleted as dead.
    changed_ids := "evenkeel"._change(action, ("evenkeel"._find(filter, low, high, newest_first, batch)).ids);
    changed := cardinality(changed_ids);
    stopping := (select count(*) from "evenkeel"._running r where r.id = any(changed_ids));
end $$;


--
-- Name: _change_one(text, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._change_one(action text, job_id bigint, OUT state text, OUT changed boolean) RETURNS record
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
    changed := false;
    -- A job that moves on is gone from its table by the time that the lock is granted. The next read sees where it went.
    loop
        select j.state into state from "evenkeel"._job j where j.id between job_id and job_id order by j.id limit 1;
        -- The lock on a running job would hold up its worker's reports, so it is not taken in vain.
        if not found or (state = 'running' and action in ('retry', 'run_now')) then
            return;
        end if;
        case state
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
    changed := "evenkeel"._change(action, array[job_id]) <> '{}';
end $$;


--
-- Name: _channel(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._channel() RETURNS text
    LANGUAGE sql STABLE
    AS $$
    select 'evenkeel_' || '"evenkeel"._queue'::regclass::oid::text
$$;


--
-- Name: _charge(integer, text[], evenkeel._rate[], double precision[], integer[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._charge(queue_id integer, group_keys text[], rates evenkeel._rate[], spent double precision[], claims integer[], seen_at timestamp with time zone, OUT held_keys text[], OUT held_untils timestamp with time zone[]) RETURNS record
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
-- Name: _claim(integer, text[], bigint, integer[], integer, text[], bigint, bigint, interval, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._claim(queue_id integer, kinds text[], kinds_hash bigint, attempts_allowed integer[], want integer, only_groups text[], worker_id bigint, call_number bigint, lease interval, group_slots integer DEFAULT NULL::integer, OUT status text, OUT claim bigint, OUT ids bigint[], OUT blocked integer, OUT due_at timestamp with time zone) RETURNS record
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
    claimer "evenkeel"._claimer;
    streams bytea[];
    gate record;
    taken record;
    is_stuck boolean;
    has_more_notes boolean;
begin
    status := 'busy';
    if not "evenkeel"._lock_queue(queue_id) then
        return;
    end if;
    -- Whoever takes back a worker's jobs takes its lock first, and so misses no claim in flight.
    if worker_id is not null and not "evenkeel"._try_lock_worker(worker_id, shared => true) then
        return;
    end if;

    select q.name as queue, q.tier_concurrencies[1] as group_limit, q.has_groups, q.concurrency is not null as is_capped,
        q.paused or q.concurrency is not null or q.rate is not null as is_gated,
        q.has_controls
            or exists (select from "evenkeel"._snooze s where s.queue_id = queue_id)
            or exists (select from "evenkeel"._parked p where p.queue_id = queue_id) as is_controlled,
        exists (select from "evenkeel"._note n where n.queue = q.name) as has_notes,
        worker_id is null or exists (
            select from "evenkeel"._worker w
            where w.id = worker_id and not w.dead and w.expires_at > clock_timestamp() and w.abandoned_call < call_number
        ) as is_leased,
        coalesce(r.next_key, '') as next_key, r.horizon, r.debts
    into seen
    from "evenkeel"._queue q
    left join "evenkeel"._round r on r.queue_id = q.id and r.kinds_hash = kinds_hash
    where q.id = queue_id;
    if seen.is_leased is not true then
        status := 'unleased';
        return;
    end if;

    if seen.has_notes then
        select * into is_stuck, has_more_notes from "evenkeel"._read_notes(seen.queue);
    end if;
    if seen.is_gated then
        gate := "evenkeel"._gate(queue_id, want);
        want := gate.room;
        -- Room that is scarce is for whichever group is next, not for the one that freed it.
        only_groups := case when not gate.is_scarce then only_groups end;
    end if;
    if only_groups is not null then
        seen.next_key := '';
        seen.debts := null;
    end if;

    claim := nextval('"evenkeel"._claim_token');
    claimer := (claim, queue_id, kinds, attempts_allowed, worker_id, call_number, lease, seen.is_capped, group_slots);
    for i in 1 .. cardinality(kinds) loop
        streams[i] := "evenkeel"._stream(seen.queue, kinds[i]);
    end loop;
    if seen.is_controlled or group_slots is not null then
        taken := "evenkeel"._take_controlled_turns(
            claimer, streams, seen.next_key, seen.horizon, seen.debts, only_groups, want);
    else
        taken := "evenkeel"._take_turns(
            claimer, streams, seen.group_limit, seen.has_groups, seen.next_key, seen.horizon, only_groups, want);
    end if;

    ids := taken.ids;
    blocked := taken.blocked;
    due_at := taken.due_at;
    if seen.is_gated then
        due_at := least(due_at, "evenkeel"._pass_gate(queue_id, cardinality(ids), gate.rate_room));
    end if;
    if is_stuck or has_more_notes then
        due_at := least(due_at, clock_timestamp());
    end if;
    status := case
        when ids is not null then 'jobs'
        -- Notes and waking lanes come in batches. A worker returns for the next when it is due, but a fetch must be told.
        when taken.is_contended or is_stuck or (worker_id is null and due_at <= clock_timestamp()) then 'busy'
        else 'empty'
    end;

    if only_groups is null and (taken.next_key <> seen.next_key or (taken.next_key <> '' and taken.horizon is null)
        or taken.debts is distinct from seen.debts)
    then
        insert into "evenkeel"._round values (
            queue_id, kinds_hash, taken.next_key, coalesce(taken.horizon, (select s.last_value from "evenkeel"._job_id s)),
            taken.debts, case when group_slots is not null then worker_id end)
        on conflict on constraint _round_pkey do update set
            next_key = excluded.next_key, horizon = excluded.horizon, debts = excluded.debts;
    end if;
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
-- Name: _claimed(bigint, bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._claimed(claim bigint, ids bigint[]) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
#variable_conflict use_variable
begin
    return (
        select json_agg(json_build_array(
            r.id, r.kind, r.group_key, r.priority, r.attempt, r.attempts_allowed, r.options,
            date_part('epoch', r.started_at - r.run_at), r.payload))
        from "evenkeel"._running r where r.id = any(ids) and r.claim = claim);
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
-- Name: _complete(bigint, bigint, json, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._complete(job_id bigint, claim bigint, output json, longest_idle interval) RETURNS void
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
        -- The weakest lock that keeps the job from being taken back.
        perform from "evenkeel"._running r
        where r.id = any(array[job_id]) and r.claim = claim and r.completion_barred is null
        for key share;
        if found then
            insert into "evenkeel"._completion values (job_id, claim, output);
            holds := true;
        end if;
    exception
        when unique_violation then
            null;
        when serialization_failure then
            -- Without a hint, the row has gone since the snapshot. With one, the conflict is the caller's own.
            get stacked diagnostics hint = pg_exception_hint;
            if hint <> '' then
                raise;
            end if;
    end;
    if not holds then
        -- engine/completion.rs knows this message.
        raise object_not_in_prerequisite_state using message = format('the claim on job %s is stale', job_id);
    end if;

    -- A crash must not undo the writes of a handler that goes on to report its success.
    perform "evenkeel"._commit_durably();
    if current_setting('idle_in_transaction_session_timeout')::interval not between '1 ms' and longest_idle then
        perform set_config('idle_in_transaction_session_timeout', ceil(extract(epoch from longest_idle) * 1000)::text, true);
    end if;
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
-- Name: _debounce(bigint, text, timestamp with time zone, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._debounce(job_id bigint, payload text, wanted timestamp with time zone, duplicate jsonb) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    job record;
    run_at timestamptz;
    options jsonb;
begin
    -- The caller's lock still lets others update the row, which moves it.
    loop
        select * into strict job from "evenkeel"._locate(job_id);
        exit when job.state = 'scheduled';
        perform from "evenkeel"._ready j where j.ctid = job.place for update;
        exit when found;
    end loop;

    run_at := "evenkeel"._pushed(job.created_at, job.run_at, wanted, duplicate);
    options := "evenkeel"._with_deadline_of(job.options, duplicate);
    if job.options ? 'deadline' then
        delete from "evenkeel"._deadline d where d.job_id = job_id;
    end if;
    if options ?| '{deadline, deadline_ms}' then
        options := ("evenkeel"._set_deadlines(now, array[job_id], array[run_at], array[options]))[1];
    end if;

    if job.state = 'scheduled' then
        update "evenkeel"._scheduled j set payload = payload::json, options = options, run_at = run_at where j.id = job_id;
    elsif run_at <= now then
        update "evenkeel"._ready j set payload = payload::json, options = options where j.ctid = job.place;
    else
        with ready as (
            delete from "evenkeel"._ready j where j.ctid = job.place returning j.*
        )
        insert into "evenkeel"._scheduled (id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, run_at, options, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, payload::json
        from ready j;
    end if;
    return run_at;
end $$;


--
-- Name: _declare_kinds(json); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._declare_kinds(kinds json) RETURNS void
    LANGUAGE sql
    AS $$
    insert into "evenkeel"._kind as k
    select * from json_populate_recordset(null::"evenkeel"._kind, kinds) order by queue, kind
    on conflict (queue, kind) do update set
        max_attempts = excluded.max_attempts, hold_sequence = excluded.hold_sequence, at_most_once = excluded.at_most_once,
        on_dead_queue = excluded.on_dead_queue, on_dead_kind = excluded.on_dead_kind, on_dead_priority = excluded.on_dead_priority
    where k is distinct from excluded
$$;


--
-- Name: _declare_queue(text, jsonb, double precision, double precision, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._declare_queue(queue text, limits jsonb, keep_succeeded double precision, keep_dead double precision, keep_cancelled double precision) RETURNS integer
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
    queue_id int := "evenkeel"._queue_id(queue);
    declared "evenkeel"._limit[] := array(
        select l from jsonb_array_elements(limits) given(limits),
            jsonb_populate_record(null::"evenkeel"._limit, given.limits || jsonb_build_object('queue_id', queue_id, 'declared', true)) l
        where num_nonnulls(l.concurrency, l.rate, l.weight) > 0 order by l.scope, l.name collate "C");
begin
    -- A restart with the same limits need not wait for the lock.
    if declared <> array(
        select l from "evenkeel"._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared order by l.scope, l.name
    ) then
        perform "evenkeel"._lock_limits(queue);
        delete from "evenkeel"._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared;
        insert into "evenkeel"._limit select * from unnest(declared);
        perform "evenkeel"._summarize(queue_id);
    end if;

    update "evenkeel"._queue q set
        keep_succeeded = make_interval(secs => keep_succeeded),
        keep_dead = make_interval(secs => keep_dead),
        keep_cancelled = make_interval(secs => keep_cancelled)
    where q.id = queue_id;
    return queue_id;
end $$;


--
-- Name: _declare_schedules(bigint, timestamp with time zone, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._declare_schedules(worker_id bigint, since timestamp with time zone, schedules jsonb) RETURNS timestamp with time zone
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
    -- The worker does not declare again under this identity.
    perform "evenkeel"._commit_durably();
    perform pg_advisory_xact_lock('"evenkeel"._declarer'::regclass::oid::int, 0);
    since := coalesce(since, clock_timestamp());
    insert into "evenkeel"._declarer values (worker_id, since, schedules) on conflict do nothing;
    perform "evenkeel"._apply_declarations();
    return since;
end $$;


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
    key bytea;
    -- The places of the jobs that share the key: all, the first, and the last that debounces.
    places int[];
    first int;
    latest int;
    place int;
    holder record;
    pushed_to timestamptz;
    -- Of the holders that were ready.
    locked_queues text[];
    locked_run_ats timestamptz[];
begin
    answers := ids;
    run_ats := array(
        select greatest(j.run_at, now + "evenkeel"._from_ms(j.options -> 'debounce_ms')) from unnest(run_ats, options) j(run_at, options));

    -- Every caller takes its keys in this order, so that no two deadlock.
    for key, places, first, latest in
        select "evenkeel"._scoped_key(j.kind, j.group_key, j.options ->> 'unique_key'),
            array_agg(j.place), min(j.place), max(j.place) filter (where j.options ? 'debounce_ms')
        from unnest(kinds, group_keys, options) with ordinality j(kind, group_key, options, place)
        where j.options ? 'unique_key'
        -- Missed ticks come in one call, and each may begin a period of its own.
        group by 1, case when j.options ? 'unique_for_ms' then j.options -> 'tick_us' end
        order by 1, case when j.options ? 'unique_for_ms' then j.options -> 'tick_us' end
    loop
        holder := "evenkeel"._take_key(key, ids[first], options[first]);
        foreach place in array places loop
            answers[place] := holder.id;
        end loop;

        pushed_to := null;
        if holder.id = ids[first] and latest > first then
            payloads[first] := payloads[latest];
            run_ats[first] := "evenkeel"._pushed(now, run_ats[first], run_ats[latest], options[latest]);
            options[first] := "evenkeel"._with_deadline_of(options[first], options[latest]);
        elsif holder.is_locked and latest is not null then
            pushed_to := "evenkeel"._debounce(holder.id, payloads[latest], run_ats[latest], options[latest]);
        end if;

        if holder.ready_queue is not null then
            locked_queues := array_append(locked_queues, holder.ready_queue);
            locked_run_ats := array_append(locked_run_ats, pushed_to);
        end if;
    end loop;

    -- Claims pass over a job while it is locked, and must come back for it. Upkeep already watches scheduled ones.
    if notify and locked_queues is not null then
        perform "evenkeel"._announce(j.queue, case when cardinality(ids) = 1 then group_keys[1] end),
            "evenkeel"._announce_due(j.queue, min(j.run_at) filter (where j.run_at > now))
        from unnest(locked_queues, locked_run_ats) j(queue, run_at) group by j.queue;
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
-- Name: _delete(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._delete(job_ids bigint[]) RETURNS bigint[]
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

    perform "evenkeel"._cancel(job_ids);
    return marked || "evenkeel"._forget(job_ids);
end $$;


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
    schedules json;
begin
    if exists (select from "evenkeel"._declarer d where not "evenkeel"._is_joined(d.worker_id)) then
        if pg_try_advisory_xact_lock('"evenkeel"._declarer'::regclass::oid::int, 0) then
            perform "evenkeel"._apply_declarations();
        end if;
    end if;

    now := clock_timestamp();
    with due as materialized (
        select s.ctid as place, s.declared_by = '{}' as is_stale, json_build_object(
            'group_key', s.group_key, 'name', s.name, 'declared', s.declared, 'version', s.xmin::text,
            'cron', s.cron, 'time_zone', s.time_zone, 'every_ms', s.every_ms, 'missed_ticks', s.missed_ticks,
            'overlap', s.overlap, 'settled_until', s.settled_until, 'payload_bytes', octet_length(s.payload)) as schedule
        from "evenkeel"._schedule s where s.due_at <= now
        order by s.due_at limit batch for no key update skip locked
    ), deleted as (
        delete from "evenkeel"._schedule s where s.ctid = any(array(select d.place from due d where d.is_stale))
    )
    select coalesce(json_agg(d.schedule), '[]') into schedules from due d where d.is_stale is not true;

    return json_build_object(
        'now', now,
        'schedules', schedules,
        -- A row that someone holds must neither hide the next one, nor have workers spin.
        'rest_seconds', least(
            (select 0.25 from "evenkeel"._schedule s where s.due_at <= now order by s.due_at limit 1),
            (select date_part('epoch', s.due_at - now) from "evenkeel"._schedule s where s.due_at > now order by s.due_at limit 1)));
end $$;


--
-- Name: _eldest(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._eldest(queue text, most integer) RETURNS TABLE(group_key text, run_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $_$
    select j.group_key, j.run_at from (select j.queue, j.group_key, j.run_at from "evenkeel"._ready j order by j.id limit most) j
    where j.queue = $1
$_$;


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
        delete from "evenkeel"._scheduled j where j.id = any(job_ids) returning j.*
    ), ready as (
        delete from "evenkeel"._ready j
        where j.ctid = any(array(select r.place from unnest(job_ids) named(id), "evenkeel"._ready_row(named.id) r))
        returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    ), waiting as (
        select * from scheduled union all select * from ready
    ), failures as (
        insert into "evenkeel"._failure (job_id, claim, failed_at, attempt, error)
        select j.id, nextval('"evenkeel"._claim_token'), now, j.attempt, error from waiting j where error is not null
    ), finished as (
        insert into "evenkeel"._finished select null, now, j.*, final_state from waiting j
    )
    select array_agg(j.id) into ended from waiting j;

    if ended is not null then
        perform "evenkeel"._ended(ended);
    end if;
    return coalesce(ended, '{}');
end $$;


--
-- Name: _ended(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ended(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._leave_sequences(job_ids, by_operator => false);
    perform "evenkeel"._follow_up(job_ids);
    perform "evenkeel"._release_keys(job_ids), "evenkeel"._forget_deadlines(job_ids);
    -- Last, because the rows are gone after it.
    perform "evenkeel"._forget_deleted(job_ids);
end $$;


--
-- Name: _endings(bigint[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._endings(job_ids bigint[], most integer) RETURNS TABLE(id bigint, state text, detail text)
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
    return query
    select named.id, j.state, case j.state
        when 'succeeded' then j.output::text
        when 'dead' then (select f.error from "evenkeel"._failure f where f.job_id = named.id order by f.claim desc limit 1)
    end
    from unnest(job_ids) named(id)
    left join lateral (
        select j.stage, j.state, j.output from "evenkeel"._job j where j.id between named.id and named.id order by j.id limit 1
    ) j on true
    where j.stage is null or j.stage = 'finished'
    limit most;
end $$;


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
    perform pg_advisory_xact_lock('"evenkeel"._declarer'::regclass::oid::int, 0);
    update "evenkeel"._declarer d
    set schedules = jsonb_path_query_array(d.schedules, '$[*] ? (@.group_key != $group_key)', of_group)
    where d.schedules @> jsonb_build_array(of_group);

    -- By name, because a tick that this waits for moves the row.
    delete from "evenkeel"._schedule s
    using (
        select first.name, first.declared from "evenkeel"._schedule first
        where first.group_key = nullif(group_key, '') order by first.name, first.declared limit batch
    ) doomed
    where s.group_key = group_key and s.name = doomed.name and s.declared = doomed.declared;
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
begin
    perform "evenkeel"._set_limits(queue, 'group', group_key, '{"concurrency": null, "rate": null, "weight": null, "paused": null}');
    delete from "evenkeel"._bucket b where b.queue_id = queue_id and b.group_key = group_key;
    delete from "evenkeel"._parked p
    where p.lane = any(array(
        select "evenkeel"._lane(s.stream, group_key) from "evenkeel"._parked_streams(queue_id) s
        where not exists (select from "evenkeel"._first_in("evenkeel"._lane("evenkeel"._parked_stream(s.stream), group_key)))));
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
-- Name: _evict(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._evict(job_ids bigint[]) RETURNS void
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
-- Name: _exchange(bigint, bigint, bigint[], bigint[], text[], text[], double precision[], text[], integer, text[], integer[], integer, text[], integer); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._exchange(IN worker_id bigint, IN call_number bigint, IN ended_ids bigint[], IN ended_claims bigint[], IN endings text[], IN details text[], IN delays double precision[], IN announced_queues text[], IN queue_id integer, IN served_kinds text[], IN served_attempts integer[], IN want integer, IN only_groups text[], IN group_slots integer, OUT recorded integer, OUT status text, OUT claim bigint, OUT blocked integer, OUT due_seconds double precision, OUT jobs text)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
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
        if 'snoozed_group' = any(endings) then
            unused := set_config('synchronous_commit', 'off', true);
            perform "evenkeel"._snooze_reported_groups(ended_ids, ended_claims, endings, delays);
            commit and chain;
        end if;
        unused := set_config('synchronous_commit', 'off', true);
        recorded := "evenkeel"._finish(ended_ids, ended_claims, endings, details, delays);
        if cardinality(announced_queues) > 0 then
            perform "evenkeel"._announce(q.name, null) from unnest(announced_queues) q(name);
        end if;
        commit and chain;
    end if;

    if want > 0 then
        unused := set_config('synchronous_commit', 'off', true);
        -- A worker that passes over groups for a limit of its own has a round of its own, or they would lose their turns on others.
        taken := "evenkeel"._claim(
            queue_id, served_kinds, hashtextextended(served_kinds::text, case when group_slots is null then 0 else worker_id end),
            served_attempts, want, only_groups, worker_id, call_number, null, group_slots);
        commit and chain;

        status := taken.status;
        blocked := taken.blocked;
        claim := taken.claim;
        due_at := taken.due_at;
        if taken.ids is not null then
            jobs := "evenkeel"._claimed(claim, taken.ids);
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
    due_seconds := date_part('epoch', due_at - clock_timestamp());
end $$;


--
-- Name: _expire(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._expire(job_ids bigint[]) RETURNS bigint[]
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
        overdue := array(
            select d.job_id from "evenkeel"._deadline d where d.check_at <= now order by d.check_at limit 1000 for update skip locked);
        if overdue = '{}' then
            -- Others hold them all, perhaps for as long as a caller's transaction lasts.
            return 0.25;
        end if;

        perform "evenkeel"._expire(array(
            select j.id from "evenkeel"._scheduled j where j.id = any(overdue) for update skip locked
        ) || array(
            select j.id from "evenkeel"._ready j
            where j.ctid = any(array(select r.place from unnest(overdue) named(id), "evenkeel"._ready_row(named.id) r))
            for update skip locked
        ));

        -- A job that is running or locked may be waiting again later. It goes to the back, out of the others' way.
        delete from "evenkeel"._deadline d
        where d.job_id = any(overdue) and (select j.state from "evenkeel"._locate(d.job_id) j) is null;
        update "evenkeel"._deadline d set check_at = now + interval '5 seconds' where d.job_id = any(overdue);
        next_at := (select d.check_at from "evenkeel"._deadline d order by d.check_at limit 1);
    end if;
    return date_part('epoch', next_at - clock_timestamp());
end $$;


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
        select s.queue, s.kind, s.priority from "evenkeel"._subscription s where s.topic = topic order by s.kind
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
-- Name: _fetch(text, text[], integer[], integer, integer, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fetch(queue text, kinds text[], attempts_allowed integer[], default_attempts integer, want integer, lease_seconds double precision, OUT status text, OUT claim bigint, OUT ids bigint[]) RETURNS record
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
    due_at timestamptz;
begin
    perform "evenkeel"._require_read_committed();
    status := 'busy';
    queue_id := "evenkeel"._try_queue_id(queue);
    if queue_id is null or not "evenkeel"._lock_queue(queue_id) then
        return;
    end if;

    -- There may be no worker to do this queue's upkeep.
    unsettled := not "evenkeel"._rescue_unattended(queue_id);
    perform "evenkeel"._rescue_fetched(array[queue_id]), "evenkeel"._promote(array[queue]);
    -- What is left, for the next batch or locked by another's upkeep, may free a job.
    unsettled := unsettled
        or exists (select from "evenkeel"._scheduled j where j.queue = queue and j.run_at <= began_at)
        or exists (select from "evenkeel"._running r where r.queue_id = queue_id and r.expires_at < began_at);

    if kinds is null then
        kinds := array(select distinct s.kind from "evenkeel"._ready_streams() s where s.queue = queue);
    end if;
    attempts_allowed := array(
        select coalesce(
            served.attempts,
            (select k.max_attempts from "evenkeel"._kind k where k.queue = queue and k.kind = served.kind),
            default_attempts)
        from unnest(kinds, attempts_allowed) served(kind, attempts));

    select c.status, c.claim, c.ids, c.due_at into status, claim, ids, due_at
    from "evenkeel"._claim(
        queue_id, kinds, kinds_hash, attempts_allowed, want, null, null, null, make_interval(secs => lease_seconds)) c;

    -- A claim sets aside only a few jobs that are past their deadline.
    if status = 'busy' and due_at <= clock_timestamp() then
        perform "evenkeel"._expire_overdue();
    end if;
    if status = 'empty' and unsettled then
        status := 'busy';
    end if;
    perform "evenkeel"._commit_durably();
end $$;


--
-- Name: _find(evenkeel._filter, bigint, bigint, boolean, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._find(filter evenkeel._filter, low bigint, high bigint, newest_first boolean, want integer, OUT ids bigint[], OUT reached bigint) RETURNS record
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
    states text[] := coalesce(filter.states, '{scheduled,ready,running,succeeded,dead,cancelled}');
    source text;
    walked text[] := '{}';
    shortlist bigint[];
    ahead bigint[];
    listed bigint[] := coalesce(filter.ids, '{}');
begin
    -- Each table that can hold a match is walked in the order of ids, unless it has a shortlist.
    for source in
        select distinct case
            when state in ('scheduled', 'ready', 'running') then state
            when 'succeeded' = any(states) then 'finished'
            else 'unsuccessful'
        end
        from unnest(states) state where filter.ids is null
    loop
        continue when source in ('scheduled', 'ready', 'running')
            and coalesce(filter.finished_since, filter.finished_before) is not null;
        shortlist := "evenkeel"._shortlist(source, filter);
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

    execute format($query$
        select array(
            select id from (%s) j
            where id between $3 and $4
                and (($5).group_keys is null or group_key = any(($5).group_keys))
                and (($5).queues is null or queue = any(($5).queues))
                and (($5).kinds is null or kind = any(($5).kinds))
                and (($5).states is null or state = any(($5).states))
                and (($5).sequence_keys is null or options ->> 'sequence_key' = any(($5).sequence_keys))
                and (($5).created_since is null or created_at >= ($5).created_since)
                and (($5).created_before is null or created_at < ($5).created_before)
                and (($5).finished_since is null or finished_at >= ($5).finished_since)
                and (($5).finished_before is null or finished_at < ($5).finished_before)
                and (($5).payload_contains is null or payload::jsonb @> ($5).payload_contains)
                and (($5).error_contains is null or "evenkeel"._has_failed_with(id, ($5).error_contains))
            order by id %s limit $6)
        $query$, candidates, direction)
    into ids using walked, listed, low, high, filter, want;
    reached := coalesce(ids[want], reached);
end $_$;


--
-- Name: _finish(bigint[], bigint[], text[], text[], double precision[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._finish(ids bigint[], claims bigint[], endings text[], details text[], delays double precision[]) RETURNS integer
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
    recorded int;
    with_options bigint[];
begin
    -- One pass over the index, in place of a join. In sorted ids, width_bucket finds a row's place.
    with ended as (
        delete from "evenkeel"._running r
        where r.id = any(ids) and r.claim = claims[width_bucket(r.id, ids)] and endings[width_bucket(r.id, ids)] = 'succeeded'
        returning r.started_at, details[width_bucket(r.id, ids)] as output,
            r.id, r.created_at, r.run_at, r.options, r.attempt, r.rescues, r.priority,
            r.queue, r.kind, r.group_key, r.payload
    ), finished as (
        insert into "evenkeel"._finished (
            started_at, finished_at, state, output,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.started_at, now, 'succeeded', j.output::json,
            j.id, j.created_at, j.run_at, j.options, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from ended j
    )
    select count(*), array_agg(j.id) filter (where j.options ?| '{sequence_key,unique_key,deadline,deleted}')
    into recorded, with_options from ended j;

    if with_options is not null then
        perform "evenkeel"._ended(with_options);
    end if;
    if 'succeeded' <> any(endings) then
        recorded := recorded + "evenkeel"._release(ids, claims, endings, details, delays);
    end if;
    return recorded;
end $$;


--
-- Name: _finish_fetched(bigint, bigint, text, text, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._finish_fetched(job_id bigint, claim bigint, ending text, detail text, delay double precision) RETURNS boolean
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
    perform "evenkeel"._announce(r.queue, r.group_key) from "evenkeel"._running r
    where r.id = any(array[job_id]) and r.claim = claim and r.worker_id is null;
    if not found then
        return false;
    end if;
    if ending = 'snoozed_group' then
        -- The caller's transaction cannot commit in between, so it waits for the row before it takes the queue's lock.
        -- That order cannot deadlock, because the wait for the queue is given up.
        perform from "evenkeel"._running r where r.id = any(array[job_id]) and r.claim = claim for update;
        perform "evenkeel"._snooze_reported_groups(array[job_id], array[claim], array[ending], array[delay]);
    end if;
    return "evenkeel"._finish(array[job_id], array[claim], array[ending], array[detail], array[delay]) = 1;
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
-- Name: _fire(jsonb, double precision); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._fire(plans jsonb, retry_seconds double precision, OUT moved integer, OUT refusals jsonb) RETURNS record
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
-- Name: _first_in(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._first_in(lane bytea) RETURNS TABLE(place tid, priority smallint, id bigint)
    LANGUAGE sql STABLE
    AS $$
    select j.ctid, j.priority, j.id from "evenkeel"._ready j where j.lane = _first_in.lane order by j.priority desc, j.id limit 1
$$;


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
                when s.overlap = 'skip' and exists (select from "evenkeel"._locate(s.last_job_id)) then '{}'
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
-- Name: _follow_up(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._follow_up(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._insert(
        array_agg(k.on_dead_queue), array_agg(k.on_dead_kind), array_agg(j.group_key), array_agg(j.payload::text),
        array_agg(k.on_dead_priority), null, null,
        array_agg(jsonb_build_object('dead_job', jsonb_build_object('id', j.id, 'error', coalesce(
            (select f.error from "evenkeel"._failure f where f.job_id = j.id order by f.claim desc limit 1), '')))),
        true)
    from (
        -- The offset keeps the state out of the scan, where it would invite the index by age.
        select f.id, f.state, f.queue, f.kind, f.group_key, f.payload from "evenkeel"._finished f
        where f.id = any(job_ids) order by f.id offset 0
    ) j, lateral (
        select * from "evenkeel"._kind k where k.queue = j.queue and k.kind = j.kind limit 1
    ) k
    where j.state = 'dead' and k.on_dead_kind is not null
    having count(*) > 0;
end $$;


--
-- Name: _forget(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forget(job_ids bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
declare
    forgotten bigint[];
begin
    perform "evenkeel"._leave_sequences(job_ids, by_operator => true);
    with deleted as (
        delete from "evenkeel"._finished j where j.id = any(job_ids) returning j.id
    )
    select coalesce(array_agg(deleted.id), '{}') into forgotten from deleted;

    delete from "evenkeel"._failure f where f.job_id = any(forgotten);
    delete from "evenkeel"._progress p where p.job_id = any(forgotten);
    return forgotten;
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
-- Name: _forget_deleted(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forget_deleted(job_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    deleted bigint[] := array(select j.id from "evenkeel"._finished j where j.id = any(job_ids) and j.options ? 'deleted');
begin
    if deleted <> '{}' then
        perform "evenkeel"._forget(deleted);
    end if;
end $$;


--
-- Name: _forget_dry_lanes(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._forget_dry_lanes() RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
    pages float8 := pg_relation_size('"evenkeel"._parked') / current_setting('block_size')::float8;
    dry record;
begin
    for dry in
        select p.queue_id, array_agg(p.ctid) as places from "evenkeel"._parked p tablesample system (800 / greatest(pages, 8))
        where "evenkeel"._is_dry(p.stream, p.group_key)
        group by p.queue_id
    loop
        -- A claim may have parked a job since.
        if pg_try_advisory_xact_lock("evenkeel".lock_class(), dry.queue_id) then
            delete from "evenkeel"._parked p
            where p.ctid = any(dry.places) and "evenkeel"._is_dry(p.stream, p.group_key);
        end if;
    end loop;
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
    perform "evenkeel"._announce(q.name, null) from unnest(queues) q(name);
    return notes;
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
-- Name: _gate(integer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._gate(queue_id integer, want integer, OUT room integer, OUT is_scarce boolean, OUT rate_room integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    q "evenkeel"._queue := (select stored from "evenkeel"._queue stored where stored.id = queue_id);
    running int;
    all_capped boolean;
begin
    select b.room into rate_room from "evenkeel"._queue_bucket(q, clock_timestamp()) b;
    if q.all_capped then
        select count(*) into running
        from (select from "evenkeel"._running r where r.queue_id = queue_id and r.capped order by r.expires_at) capped;
    elsif q.concurrency is not null then
        -- This reads the running jobs of every queue, and lasts until those that began before the cap have ended.
        select count(*), bool_and(r.capped) is not false into running, all_capped
        from "evenkeel"._running r where r.queue_id = queue_id;
        if all_capped then
            update "evenkeel"._queue stored set all_capped = true where stored.id = queue_id;
        end if;
    end if;
    room := case when q.paused then 0 else greatest(least(want, q.concurrency - running, rate_room), 0) end;
    is_scarce := (q.concurrency - running <= greatest(want, running) or rate_room <= greatest(want, (q.rate).burst / 2)) is true;
end $$;


--
-- Name: _group_infos(text, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._group_infos(queue text, group_keys text[]) RETURNS SETOF evenkeel._group_info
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
    q "evenkeel"._queue := "evenkeel"._queue_row(queue);
    streams record := "evenkeel"._streams_in_use(queue);
    outlook record := "evenkeel"._outlook(q, now);
begin
    return query
    select g.group_key, g.tier, least(scheduled.jobs, cap), least(ready.jobs, cap), g.running::bigint,
        greatest(date_part('epoch', now - least(ready.oldest, (
            -- The cap may have left some lanes unread.
            select min((select j.run_at from "evenkeel"._ready j where j.ctid = head.place))
            from unnest(streams.every) s(stream), "evenkeel"._first_in("evenkeel"._lane(s.stream, g.group_key)) head
            where ready.jobs > cap))), 0),
        least(wanted.jobs, cap),
        array_remove(array[
            case when scheduled.jobs > cap then 'scheduled' end, case when ready.jobs > cap then 'ready' end,
            case when ready.jobs > cap then 'oldest_wait_seconds' end,
            case when wanted.jobs > cap or not outlook.is_whole and wanted.jobs < least(g.room, outlook.room) then 'demand' end
        ], null),
        g.paused, g.snoozed_until, g.throttled_until, limits.*
    from (
        select g.*, (select m.tier::text collate "default" from "evenkeel"._tier_member m where m.group_key = g.group_key) as tier
        from "evenkeel"._prospects(q, group_keys, outlook.due, outlook.lapsed, now) g offset 0
    ) g,
    "evenkeel"._limits_of(q.id, false, g.tier, g.group_key) limits,
    lateral (select count(*) as jobs from "evenkeel"._scheduled_in(queue, g.group_key, cap + 1)) scheduled,
    lateral (
        select count(*) as jobs, min(j.run_at) as oldest
        from (
            select j.run_at from unnest(streams.every) s(stream), lateral (
                select j.run_at from "evenkeel"._ready j where j.lane = "evenkeel"._lane(s.stream, g.group_key)
                order by j.priority desc, j.id limit cap + 1
            ) j
            limit cap + 1
        ) j
    ) ready,
    lateral (
        select count(*) as jobs
        from (
            select from "evenkeel"._could_start(queue, streams.claimable, g.group_key, g.room, g.coming)
            limit least(outlook.room, cap + 1)
        ) startable
    ) wanted
    order by g.place;
end $$;


--
-- Name: _group_keys(text, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._group_keys(queue text, prefix text, after text, most integer) RETURNS text[]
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
    queue_id int := ("evenkeel"._queue_row(queue)).id;
    streams bytea[] := ("evenkeel"._streams_in_use(queue)).every;
    -- No key lies between a key and that key followed by chr(1). Jobs without a group are left out.
    first text := greatest(prefix collate "C", coalesce(after, '') || chr(1));
begin
    return array(
        select g.key
        from (
            select unnest(s.group_keys) collate "C" from "evenkeel"._sweep(streams, first, most) s
            union (
                select distinct r.group_key from "evenkeel"._running r
                where r.group_key >= first and r.queue_id = queue_id order by 1 limit most
            ) union (
                select l.name from "evenkeel"._limit l
                where l.queue_id = queue_id and l.scope = 'group' and l.name >= first order by 1 limit most
            ) union (
                select distinct s.group_key from "evenkeel"._snooze s
                where s.queue_id = queue_id and s.group_key >= first and s.until > clock_timestamp() order by 1 limit most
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: _queue; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._queue (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    keep_succeeded interval,
    keep_dead interval,
    keep_cancelled interval,
    paused boolean DEFAULT false NOT NULL,
    concurrency integer,
    rate evenkeel._rate,
    tiers text[] DEFAULT '{""}'::text[] NOT NULL,
    tier_concurrencies integer[] DEFAULT '{2147483647}'::integer[] NOT NULL,
    tier_rates evenkeel._rate[] DEFAULT '{NULL}'::evenkeel._rate[] NOT NULL,
    tier_weights integer[] DEFAULT '{1}'::integer[] NOT NULL,
    has_groups boolean DEFAULT false NOT NULL,
    has_controls boolean DEFAULT false NOT NULL,
    all_capped boolean DEFAULT false NOT NULL
);


--
-- Name: _groups_at_limit(evenkeel._queue, bytea[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._groups_at_limit(q evenkeel._queue, streams bytea[], now timestamp with time zone, OUT groups bigint, OUT is_exact boolean) RETURNS record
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
        select s.group_keys into swept from "evenkeel"._sweep(streams, chr(1), most_groups + 1) s;
        is_exact := is_exact and coalesce(cardinality(swept), 0) <= most_groups;
    end if;

    group_keys := array(
        select r.group_key from "evenkeel"._running r where r.queue_id = q.id
        union select unnest(swept)
        union select g.key from unnest(stopped) g(key)
            where (select true from unnest(streams) s(stream), "evenkeel"._first_in("evenkeel"._lane(s.stream, g.key)) limit 1));
    select count(*) into groups from "evenkeel"._standings(q, group_keys, now) s where s.running >= s.concurrency;
end $$;


--
-- Name: _hand_back(bigint, bigint[], text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._hand_back(worker_id bigint, calls bigint[], ending text, OUT released integer, OUT done boolean) RETURNS record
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
    left_ids bigint[];
begin
    released := 0;
    done := false;
    if not "evenkeel"._try_lock_worker(worker_id, shared => false) then
        return;
    end if;

    select "evenkeel"._release(
        array_agg(held.id), array_agg(held.claim), array_agg(ending),
        array_agg(format('worker %s stopped renewing its lease: it crashed, froze or lost the database', worker.name)), null)
    into released
    from (
        select r.id, r.claim from "evenkeel"._running r
        where r.queue_id = any(worker.queue_ids) and r.worker_id = worker_id and (calls is null or r.call_number = any(calls))
        limit 1000 for update skip locked
    ) held;

    left_ids := array(
        select r.id from "evenkeel"._running r
        where r.queue_id = any(worker.queue_ids) and r.worker_id = worker_id and (calls is null or r.call_number = any(calls)));
    done := left_ids = '{}';
    -- A frozen handler's transaction may be what holds them.
    if not done and ending = 'lost' then
        perform "evenkeel"._evict(left_ids);
    end if;
end $$;


--
-- Name: _has_conditions(jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_conditions(options jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    select options ?| '{sequence_key,deadline}'
$$;


--
-- Name: _has_failed_with(bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._has_failed_with(job_id bigint, part text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return exists (select from "evenkeel"._failure f where f.job_id = job_id and strpos(lower(f.error), lower(part)) > 0);
end $$;


--
-- Name: _heads(bytea[], bytea[], text[], tid[], bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._heads(streams bytea[], all_streams bytea[], group_keys text[], swept tid[], horizon bigint) RETURNS tid[]
    LANGUAGE plpgsql
    AS $$
declare
    has_parked boolean := all_streams <> streams;
    heads tid[] := swept;
begin
    if has_parked or swept is null then
        heads := array(
            select case
                when g.swept is not null and not exists (
                    select from unnest(streams) s(stream), lateral (
                        select from "evenkeel"._parked p where p.lane = "evenkeel"._lane(s.stream, g.key) limit 1
                    ) parked
                ) then g.swept
                when cardinality(all_streams) = 1 then (select j.place from "evenkeel"._first_in("evenkeel"._lane(streams[1], g.key)) j)
                else (
                    select j.place from unnest(all_streams) s(stream), "evenkeel"._first_in("evenkeel"._lane(s.stream, g.key)) j
                    order by j.priority desc, j.id limit 1)
            end
            from unnest(group_keys, swept) g(key, swept));
    end if;
    if horizon is not null then
        heads := array(
            select case
                when g.head is null or (select j.id <= horizon from "evenkeel"._ready j where j.ctid = g.head) then g.head
                when "evenkeel"._predates(all_streams, g.key, horizon) then g.head
            end
            from unnest(group_keys, heads) g(key, head));
    end if;
    return heads;
end $$;


--
-- Name: _hindrances(bigint, evenkeel._queue, text, text, jsonb, timestamp with time zone, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._hindrances(job_id bigint, q evenkeel._queue, kind text, group_key text, options jsonb, due_at timestamp with time zone, now timestamp with time zone) RETURNS TABLE(reason text, details jsonb)
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    tier text := (select m.tier from "evenkeel"._tier_member m where m.group_key = group_key);
    deadline timestamptz := options ->> 'deadline';
    head bigint := (select h.job_id from "evenkeel"._sequence_head("evenkeel"._sequence_of(q.name, group_key, options)) h);
    queue_running int := (select count(*) from "evenkeel"._running r where q.concurrency is not null and r.queue_id = q.id);
    queue_throttled_until timestamptz := (select b.throttled_until from "evenkeel"._queue_bucket(q, now) b);
    standing record;
    own record;
    whole record;
    served record;
begin
    select * into standing from "evenkeel"._standing(q, group_key, now);
    select * into own from "evenkeel"._limits_of(q.id, false, tier, group_key);
    select * into whole from "evenkeel"._limits_of(q.id, true, null, null);
    select count(*) > 0 as queue, bool_or("evenkeel"._stream(q.name, kind) = any(w.streams)) as kind into served
    from "evenkeel"._worker w where q.id = any(w.queue_ids) and "evenkeel"._holds_lease(w, now);

    return query
    select 'past_deadline', jsonb_build_object('deadline', deadline) where deadline <= now
    union all select 'not_due', jsonb_build_object('until', due_at) where due_at > now
    union all select 'queue_paused', null where q.paused
    union all select 'group_paused', null where standing.paused
    union all select 'queue_unserved', jsonb_build_object('queue', q.name) where not served.queue
    union all select 'kind_unserved', jsonb_build_object('kind', kind) where not served.kind
    union all select 'behind', jsonb_build_object('job', head, 'state', j.state, 'sequence', options ->> 'sequence_key')
        from "evenkeel"._job_row(head) j where head <> job_id
    union all select 'group_snoozed', jsonb_build_object('until', standing.snoozed_until) where standing.snoozed_until is not null
    union all select 'group_at_limit', jsonb_build_object(
            'limit', standing.concurrency, 'source', own.concurrency_source, 'tier', tier, 'running', standing.running,
            'holders', array(
                select r.id from "evenkeel"._running r where r.group_key = group_key and r.queue_id = q.id
                order by r.started_at, r.id limit 20))
        where standing.running >= standing.concurrency
    union all select 'queue_at_limit', jsonb_build_object(
            'limit', q.concurrency, 'source', whole.concurrency_source, 'running', queue_running,
            'holders', array(select r.id from "evenkeel"._running r where r.queue_id = q.id order by r.started_at, r.id limit 20))
        where queue_running >= q.concurrency
    union all select 'group_throttled', jsonb_build_object(
            'until', standing.throttled_until, 'rate', standing.rate, 'source', own.rate_source, 'tier', tier)
        where standing.throttled_until is not null
    union all select 'queue_throttled', jsonb_build_object('until', queue_throttled_until, 'rate', q.rate, 'source', whole.rate_source)
        where queue_throttled_until is not null;
end $$;


--
-- Name: _hold(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._hold(job_ids bigint[]) RETURNS bigint[]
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
    abandoned_call bigint DEFAULT 0 NOT NULL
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
-- Name: _inherited_limits(integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._inherited_limits(queue_id integer, tier text) RETURNS TABLE(rank integer, scope evenkeel._scope, declared boolean, concurrency integer, rate evenkeel._rate, weight integer)
    LANGUAGE sql STABLE
    AS $_$
    select source.rank + l.declared::int, l.scope, l.declared, l.concurrency, l.rate, l.weight
    from (values (1, 'tier'::"evenkeel"._scope, tier), (3, 'groups', '')) source(rank, scope, name), lateral (
        select * from "evenkeel"._limit l where l.queue_id = $1 and l.scope = source.scope and l.name = source.name order by l.declared limit 2
    ) l
$_$;


--
-- Name: _inquire(bigint, bigint, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._inquire(job_id bigint, claim bigint, evict boolean) RETURNS text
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
            perform "evenkeel"._evict(array[job_id]);
        end if;
        return 'open';
    end if;

    -- It may have committed between the first look and the lock.
    if exists (select from "evenkeel"._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;
    -- Its statement may still be on the way. An update under this lock conflicts with _complete's, whatever the snapshot.
    update "evenkeel"._running r set completion_barred = true where r.id = any(array[job_id]);
    return 'rolled_back';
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
    answers bigint[];
    behind boolean[];
    has_keys boolean;
    has_deadlines boolean;
    has_sequences boolean;
begin
    if ids is null then
        for i in 1 .. cardinality(payloads) loop
            ids[i] := nextval('"evenkeel"._job_id');
        end loop;
    end if;

    if delays is not null then
        run_ats := array(
            select coalesce(j.run_at, now + make_interval(secs => j.delay))
            from unnest(run_ats, delays) j(run_at, delay));
    end if;

    if options is not null then
        select bool_or(j.options ? 'unique_key'), bool_or(j.options ?| '{deadline, deadline_ms}'), bool_or(j.options ? 'sequence_key')
        into has_keys, has_deadlines, has_sequences from unnest(options) j(options);

        if has_keys then
            select * into answers, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options
            from "evenkeel"._deduplicate(now, notify, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options);
            if ids is null then
                return answers;
            end if;
        end if;
        if has_deadlines then
            options := "evenkeel"._set_deadlines(now, ids, run_ats, options);
        end if;
        if has_sequences then
            behind := "evenkeel"._join_sequences(ids, queues, group_keys, options);
        end if;
    end if;

    insert into "evenkeel"._ready
        (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, j.behind), j.id, now, now, j.options,
        coalesce(j.priority, 0), j.queue, j.kind, j.group_key, j.payload::json
    from unnest(ids, queues, kinds, group_keys, payloads, priorities, run_ats, options, behind)
        j(id, queue, kind, group_key, payload, priority, run_at, options, behind)
    where j.run_at is null or j.run_at <= now;

    if found and notify then
        if cardinality(ids) = 1 then
            perform "evenkeel"._announce(queues[1], group_keys[1]);
        else
            perform "evenkeel"._announce(q.name, null) from (select distinct unnest(queues)) q(name);
        end if;
    end if;

    if run_ats is not null then
        insert into "evenkeel"._scheduled
            (id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select j.id, now, j.run_at, j.options,
            coalesce(j.priority, 0), j.queue, j.kind, j.group_key, j.payload::json
        from unnest(ids, queues, kinds, group_keys, payloads, priorities, run_ats, options)
            j(id, queue, kind, group_key, payload, priority, run_at, options)
        where j.run_at > now;

        perform "evenkeel"._announce_due(j.queue, min(j.run_at))
        from unnest(queues, run_ats) j(queue, run_at)
        where notify and j.run_at > now
        group by j.queue;
    end if;
    return coalesce(answers, ids);
end $$;


--
-- Name: _is_dry(bytea, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_dry(stream bytea, group_key text) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select not exists (select from "evenkeel"._first_in("evenkeel"._lane("evenkeel"._parked_stream(stream), group_key)))
        and not exists (select from "evenkeel"._first_in("evenkeel"._lane(stream, group_key)))
$$;


--
-- Name: _is_joined(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._is_joined(worker_id bigint) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    select exists (select from "evenkeel"._worker w where w.id = worker_id and not w.dead)
$$;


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
            'worker', j.worker, 'stopping', j.is_stopping,
            'payload', j.payload::text, 'output', j.output::text, 'progress', j.progress::text,
            'created_at', (extract(epoch from j.created_at) * 1e6)::bigint,
            'run_at', (extract(epoch from j.run_at) * 1e6)::bigint,
            'started_at', (extract(epoch from j.started_at) * 1e6)::bigint,
            'finished_at', (extract(epoch from j.finished_at) * 1e6)::bigint,
            'failures', array(
                select json_build_object(
                    'attempt', f.attempt, 'error', f.error, 'failed_at', (extract(epoch from f.failed_at) * 1e6)::bigint)
                from "evenkeel"._failure f where f.job_id = j.id order by f.claim))
        from unnest(job_ids) named(id), lateral (
            select * from "evenkeel".jobs j where j.id between named.id and named.id order by j.id limit 1
        ) j));
end $$;


--
-- Name: _job_row(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._job_row(job_id bigint) RETURNS TABLE(state text, queue text, kind text, group_key text, options jsonb, run_at timestamp with time zone, finished_at timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    (select 'scheduled', j.queue, j.kind, j.group_key, j.options, j.run_at, null::timestamptz
        from "evenkeel"._scheduled j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'ready', j.queue, j.kind, j.group_key, j.options, j.run_at, null
        from "evenkeel"._ready j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'running', j.queue, j.kind, j.group_key, j.options, j.run_at, null
        from "evenkeel"._running j where j.id between job_id and job_id order by j.id limit 1)
    union all (select j.state::text, j.queue, j.kind, j.group_key, j.options, j.run_at, j.finished_at
        from "evenkeel"._finished j where j.id between job_id and job_id order by j.id limit 1)
$$;


--
-- Name: _join(text, integer, double precision, integer[], text[], text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._join(name text, slots integer, lease_seconds double precision, queue_ids integer[], kinds text[], at_most_once_kinds text[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    lease interval := make_interval(secs => lease_seconds);
    worker_id bigint;
begin
    perform "evenkeel"._commit_durably();
    insert into "evenkeel"._worker as w (name, slots, queue_ids, kinds, streams, stream_queue_ids, at_most_once_kinds, lease, expires_at)
    select name, slots, array_agg(distinct q.id), array_agg(k.kind), array_agg("evenkeel"._stream(q.name, k.kind)), array_agg(q.id),
        at_most_once_kinds, lease, clock_timestamp() + lease
    from unnest(queue_ids, kinds) k(queue_id, kind)
    join "evenkeel"._queue q on q.id = k.queue_id
    returning w.id into worker_id;
    -- The others may now share a queue with kinds that they do not serve.
    perform pg_notify("evenkeel"._channel(), 'poll');
    return worker_id;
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
-- Name: _lane(bytea, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lane(stream bytea, group_key text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select stream || convert_to(group_key, 'UTF8')
$$;


--
-- Name: _lease_fault(interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._lease_fault(lease interval) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select case when lease is null or lease <= interval '0' then 'the lease must be longer than zero' end
$$;


--
-- Name: _leave(bigint); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._leave(IN worker_id bigint, OUT done boolean)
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
        perform "evenkeel"._announce(q.name, null)
        from "evenkeel"._worker w join "evenkeel"._queue q on q.id = any(w.queue_ids)
        where w.id = worker_id;
        delete from "evenkeel"._worker w where w.id = worker_id;
    end if;
    commit;
end $$;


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
    select count("evenkeel"._announce(l.queue, l.group_key)) into announced
    from (select distinct l.queue, l.group_key from leaving l where l.state <> 'succeeded') l;
end $$;


--
-- Name: _limits_of(integer, boolean, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._limits_of(queue_id integer, is_whole_queue boolean, tier text, group_key text) RETURNS TABLE(concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb, weight integer, weight_source text, declared_weight integer)
    LANGUAGE sql STABLE
    AS $_$
    select
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null))[1], 2147483647),
        coalesce((array_agg(l.source) filter (where l.concurrency is not null))[1], 'default'),
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null and l.declared))[1], 2147483647),
        to_jsonb("evenkeel"._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null))[1])),
        coalesce((array_agg(l.source) filter (where l.rate is not null))[1], 'default'),
        to_jsonb("evenkeel"._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null and l.declared))[1])),
        coalesce((array_agg(l.weight) filter (where l.weight is not null))[1], 1),
        coalesce((array_agg(l.source) filter (where l.weight is not null))[1], 'default'),
        coalesce((array_agg(l.weight) filter (where l.weight is not null and l.declared))[1], 1)
    from (
        select l.*, concat(case when l.declared then 'declared_' end, case when l.scope = 'groups' then 'queue' else l.scope end) as source
        from (
            select 0 as rank, l.scope, l.declared, l.concurrency, l.rate, l.weight from "evenkeel"._own_limits($1, $4) l
            union all
            select * from "evenkeel"._inherited_limits($1, $3) where not is_whole_queue
            union all
            select l.declared::int, l.scope, l.declared, l.concurrency, l.rate, l.weight
            from "evenkeel"._limit l where is_whole_queue and l.queue_id = $1 and l.scope = 'queue'
        ) l
        order by l.rank
    ) l
$_$;


--
-- Name: _locate(bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._locate(job_id bigint) RETURNS TABLE(state text, place tid, created_at timestamp with time zone, run_at timestamp with time zone, attempt integer, queue text, options jsonb)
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
    perform "evenkeel"._commit_durably(), "evenkeel"._announce(queue, null);
    return queue_id;
exception when lock_not_available then
    raise lock_not_available using message = format(
        'the limits of queue %s are unchanged: a transaction that fetched from it has been open for 20 s. End it and try again',
        to_json(queue));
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
-- Name: _longest_waiting(text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._longest_waiting(queue text, most integer) RETURNS text[]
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
    streams bytea[] := ("evenkeel"._streams_in_use(queue)).every;
begin
    return array(
        select j.group_key
        from (
            select j.group_key, j.run_at
            from unnest(streams) s(stream), "evenkeel"._sweep(array[s.stream], chr(1), 2000) swept, lateral (
                select j.group_key, j.run_at from "evenkeel"._ready j where j.ctid = any(swept.heads) offset 0
            ) j
            union all
            select * from "evenkeel"._eldest(queue, 10000) j where j.group_key <> ''
        ) j
        group by j.group_key order by min(j.run_at), j.group_key limit most);
end $$;


--
-- Name: _look(bigint, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._look(worker_id bigint, queues text[], OUT ready_queue_ids integer[], OUT mixed_queue_ids integer[], OUT cancelled_ids bigint[], OUT cancelled_claims bigint[], OUT next_due_seconds double precision) RETURNS record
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
        select distinct s.queue_id
        from unnest(worker.streams, worker.stream_queue_ids) s(stream, queue_id)
        where (select true from "evenkeel"._ready j where j.lane between s.stream and "evenkeel"._past(s.stream) order by j.lane limit 1)
            -- A claim learns when a sleeping lane is due.
            or (select true from "evenkeel"._parked p
                where p.queue_id = s.queue_id and p.stream = s.stream and p.wake_at < 'infinity' order by p.wake_at limit 1)
            or (select true from "evenkeel"._note n
                where n.queue = (select q.name from "evenkeel"._queue q where q.id = s.queue_id) limit 1));

    -- Queues where another worker serves a kind that this one does not, and so may want a slot that it frees.
    mixed_queue_ids := array(
        select distinct s.queue_id
        from "evenkeel"._worker other, unnest(other.streams, other.stream_queue_ids) s(stream, queue_id)
        where not other.streams <@ worker.streams and s.queue_id = any(worker.queue_ids) and s.stream <> all(worker.streams));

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
-- Name: _new_ids(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._new_ids(jobs integer) RETURNS bigint[]
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    select array(select nextval('"evenkeel"._job_id') from generate_series(1, jobs))
$$;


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
-- Name: _next_groups(integer, bytea[], boolean, text[], text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_groups(queue_id integer, streams bytea[], has_parked boolean, among text[], next_key text, most integer, OUT group_keys text[], OUT heads tid[], OUT newest bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    others text[] := among;
begin
    if among is null then
        select * into group_keys, heads, newest from "evenkeel"._sweep(streams, next_key, most);
        if has_parked then
            others := "evenkeel"._awake(queue_id, streams, next_key, most);
        end if;
    end if;
    if others is not null then
        select array_agg(g.key), array_agg(g.head) filter (where among is null) into group_keys, heads
        from (
            select distinct on (1) named.key collate "C", named.head
            from unnest(coalesce(group_keys, '{}') || others, heads) named(key, head)
            where named.key collate "C" >= next_key order by 1 limit most
        ) g;
    end if;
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
    if exists (select from "evenkeel"._declarer d where not "evenkeel"._is_joined(d.worker_id)) then
        return 0;
    end if;
    return date_part('epoch', (select s.due_at from "evenkeel"._schedule s order by s.due_at limit 1) - clock_timestamp());
end $$;


--
-- Name: _next_wake(integer, bytea[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._next_wake(queue_id integer, streams bytea[]) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
begin
    return (
        select nullif(min(first.wake_at), 'infinity') from unnest(streams) s(stream), lateral (
            select p.wake_at from "evenkeel"._parked p
            where p.queue_id = queue_id and p.stream = s.stream and p.wake_at > '-infinity' order by p.wake_at limit 1
        ) first);
end $$;


--
-- Name: _outlook(evenkeel._queue, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._outlook(q evenkeel._queue, now timestamp with time zone, OUT room integer, OUT due jsonb, OUT lapsed jsonb, OUT roused text[], OUT is_whole boolean) RETURNS record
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
            count(*) filter (where coalesce(r.expires_at <= now, r.worker_id <> all(live_workers))) as lapsed
        from "evenkeel"._running r where r.queue_id = q.id group by r.group_key
    ) g;
    room := least(q.concurrency - leased, (select b.room from "evenkeel"._queue_bucket(q, now) b));
    if q.paused or room < 0 then
        room := 0;
    end if;

    with scheduled as materialized (
        select j.id, j.group_key, j.options from "evenkeel"._scheduled j
        where j.queue = q.name and j.run_at <= now order by j.run_at limit most_jobs + 1
    ), notes as materialized (
        select n.sequence, n.group_keys from "evenkeel"._note n where n.queue = q.name order by n.news limit most_notes + 1
    ), coming as (
        select j.group_key from scheduled j, "evenkeel"._is_next(j.id, q.name, j.group_key, j.options) n where n.is_next
        union all
        select convert_from(substr(j.lane, 9), 'UTF8')
        from (select distinct n.sequence from notes n where n.sequence is not null) n,
            "evenkeel"._sequence_head(n.sequence) head, "evenkeel"._ready_row(head.job_id) j
        where substr(j.lane, 1, 8) = "evenkeel"._behind("evenkeel"._stream(q.name, j.kind))
    )
    select (select jsonb_object_agg(g.group_key, g.jobs) from (select c.group_key, count(*) as jobs from coming c group by 1) g),
        array(select unnest(n.group_keys) from notes n limit most_notes + 1),
        (select count(*) from scheduled) <= most_jobs and (select count(*) from notes) <= most_notes
    into due, roused, is_whole;
    is_whole := is_whole and cardinality(roused) <= most_notes;
end $$;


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
    paused boolean
);


--
-- Name: _own_limits(integer, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._own_limits(queue_id integer, group_key text) RETURNS SETOF evenkeel._limit
    LANGUAGE sql STABLE
    AS $_$
    select * from "evenkeel"._limit l where l.queue_id = $1 and l.scope = 'group' and l.name = $2 limit 1
$_$;


--
-- Name: _park(integer, bytea[], text[], timestamp with time zone[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._park(queue_id integer, streams bytea[], group_keys text[], untils timestamp with time zone[], jobs integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
begin
    with held as materialized (
        select lane.*
        from (select g.key, max(g.until) as until from unnest(group_keys, untils) g(key, until) group by g.key) g,
            unnest(streams) s(stream), lateral (
                select "evenkeel"._lane(s.stream, g.key) as open, "evenkeel"._lane("evenkeel"._parked_stream(s.stream), g.key) as parked,
                    s.stream, g.until, g.key
                offset 0
            ) lane
        where exists (select from "evenkeel"._first_in(lane.open)) or exists (select from "evenkeel"._first_in(lane.parked))
    ), asleep as (
        insert into "evenkeel"._parked
        select h.open, queue_id, h.stream, h.until, h.key from held h
        where h.until is distinct from (select p.wake_at from "evenkeel"._parked p where p.lane = h.open)
        on conflict on constraint _parked_pkey do update set wake_at = excluded.wake_at
    )
    update "evenkeel"._ready j set lane = "evenkeel"._lane("evenkeel"._parked_stream(substr(j.lane, 1, 8)), j.group_key)
    where j.ctid = any(array(
        select first.ctid from held h, lateral (
            -- The cap for each lane keeps one long backlog from using up the whole batch.
            select j.ctid from "evenkeel"._ready j where j.lane = h.open
            order by j.priority desc, j.id limit greatest(256, jobs / cardinality(group_keys)) for update skip locked
        ) first
        limit jobs));
end $$;


--
-- Name: _parked_stream(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._parked_stream(stream bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select set_byte(stream, 7, get_byte(stream, 7) # 1)
$$;


--
-- Name: _parked_streams(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._parked_streams(queue_id integer) RETURNS TABLE(stream bytea)
    LANGUAGE sql STABLE
    AS $_$
    with recursive hop(stream) as (
        select ''::bytea
        union all
        select following.stream from hop, lateral (
            select p.stream from "evenkeel"._parked p where p.queue_id = $1 and p.stream > hop.stream order by p.stream limit 1
        ) following
    )
    select hop.stream from hop where hop.stream <> ''
$_$;


--
-- Name: _pass_gate(integer, integer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._pass_gate(queue_id integer, jobs integer, rate_room integer) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    q "evenkeel"._queue := (select stored from "evenkeel"._queue stored where stored.id = queue_id);
    now timestamptz := clock_timestamp();
    bucket record;
    due_at timestamptz;
begin
    select * into bucket from "evenkeel"._queue_bucket(q, now);
    if not found or q.paused then
        return null;
    end if;
    due_at := case when jobs is null then bucket.throttled_until
        else ("evenkeel"._charge(queue_id, '{""}', array[q.rate], array[bucket.spent], array[jobs], now)).held_untils[1] end;
    -- The rate cut this claim short, and has refilled since.
    return coalesce(due_at, case when coalesce(jobs, 0) = rate_room then now end);
end $$;


--
-- Name: _past(bytea); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._past(stream bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select stream || decode('ff', 'hex')
$$;


--
-- Name: _pick(bytea[], text[], integer[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._pick(streams bytea[], group_keys text[], rooms integer[], share integer, OUT picks tid[], OUT has_conditions boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
begin
    select array_agg(picked.ctid), bool_or("evenkeel"._has_conditions(picked.options)) into picks, has_conditions
    from unnest(group_keys, rooms) g(key, room), lateral (
        select leading_jobs.ctid, leading_jobs.options
        from unnest(streams) s(stream), lateral (
            select j.ctid, j.options, j.priority, j.id from "evenkeel"._ready j
            where j.lane = "evenkeel"._lane(s.stream, g.key)
            order by j.priority desc, j.id limit least(g.room, share)
            for update skip locked
        ) leading_jobs
        order by leading_jobs.priority desc, leading_jobs.id limit least(g.room, share)
    ) picked;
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
-- Name: _predates(bytea[], text, bigint); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._predates(streams bytea[], group_key text, horizon bigint) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
#variable_conflict use_variable
declare
    stream bytea;
    below int;
    first_id bigint;
begin
    foreach stream in array streams loop
        below := 32768;
        loop
            select j.priority, j.id into below, first_id from "evenkeel"._ready j
            where j.lane = "evenkeel"._lane(stream, group_key) and j.priority < below
            order by j.priority desc, j.id limit 1;
            exit when not found;
            if first_id <= horizon then
                return true;
            end if;
        end loop;
    end loop;
    return false;
end $$;


--
-- Name: _promote(text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._promote(queues text[]) RETURNS integer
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
    promoted int;
begin
    with due as (
        delete from "evenkeel"._scheduled j
        where j.ctid = any(array(
            select first.ctid from unnest(queues) q(name), lateral (
                select s.ctid from "evenkeel"._scheduled s
                where s.queue = q.name and s.run_at <= now
                order by s.run_at limit 1000 for update skip locked
            ) first))
        returning j.*
    ), ready as (
        insert into "evenkeel"._ready select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, j.options ? 'sequence_key'), j.* from due j
    ), noted as (
        -- The next claim brings forward those that are first in their sequences.
        insert into "evenkeel"._note (queue, news, sequence)
        select distinct j.queue, 'joined_sequence'::"evenkeel"._news, "evenkeel"._sequence_of(j.queue, j.group_key, j.options)
        from due j where j.options ? 'sequence_key'
    ), announced as materialized (
        select count(*) as jobs, "evenkeel"._announce(j.queue, null) from due j group by j.queue
    )
    select coalesce(sum(a.jobs), 0) into promoted from announced a;
    return promoted;
end $$;


--
-- Name: _prospects(evenkeel._queue, text[], jsonb, jsonb, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._prospects(q evenkeel._queue, group_keys text[], due jsonb, lapsed jsonb, now timestamp with time zone) RETURNS TABLE(place bigint, group_key text, paused boolean, running integer, snoozed_until timestamp with time zone, throttled_until timestamp with time zone, room bigint, coming integer)
    LANGUAGE sql STABLE
    AS $$
    select s.place, s.group_key, s.paused, s.running, s.snoozed_until, s.throttled_until,
        case when s.held_until is null and lapsed ? s.group_key then greatest(least(
            s.concurrency - s.running + (lapsed -> s.group_key)::bigint, floor((s.rate).burst - s.spent + 1e-9)), 0)
        else s.room end::bigint,
        coalesce((due -> s.group_key)::int, 0) + coalesce((lapsed -> s.group_key)::int, 0)
    from "evenkeel"._standings(q, group_keys, now) s
    offset 0
$$;


--
-- Name: _purge_jobs(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._purge_jobs(batch integer) RETURNS integer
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
begin
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -1) then
        return 0;
    end if;
    return cardinality("evenkeel"._forget(array(
        select expired.id
        from "evenkeel"._finished_queues() queues
        left join "evenkeel"._queue q on q.name = queues.name,
        lateral (values
            ('succeeded'::"evenkeel"._final_state, coalesce(q.keep_succeeded, '24 hours')),
            ('dead', coalesce(q.keep_dead, '30 days')),
            ('cancelled', coalesce(q.keep_cancelled, '30 days'))
        ) retention(state, keep),
        lateral (
            select f.id from "evenkeel"._finished f
            where f.queue = queues.name and f.state = retention.state and f.finished_at < now - retention.keep
                and case when f.state = 'dead' and f.options ? 'sequence_key'
                    then not exists (select from "evenkeel"._holds_sequence(f.queue, f.group_key, f.options, f.id)) else true end
            order by f.finished_at limit batch for update skip locked
        ) expired
        limit batch)));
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
    left join lateral "evenkeel"._locate(due.job_id) job on due.held_until <> 'time';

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
-- Name: _pushed(timestamp with time zone, timestamp with time zone, timestamp with time zone, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._pushed(created_at timestamp with time zone, run_at timestamp with time zone, wanted timestamp with time zone, options jsonb) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    select greatest(run_at, least(wanted, created_at + "evenkeel"._from_ms(options -> 'max_wait_ms')))
$$;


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
-- Name: _queue_bucket(evenkeel._queue, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_bucket(q evenkeel._queue, now timestamp with time zone) RETURNS TABLE(spent double precision, room integer, throttled_until timestamp with time zone)
    LANGUAGE sql STABLE
    AS $$
    select bucket.spent, floor((q.rate).burst - bucket.spent + 1e-9)::int, bucket.until
    from (
        select "evenkeel"._spent(q.rate, b.spent, b.spent_at, now) as spent,
            nullif(greatest("evenkeel"._next_claim_at(q.rate, b.spent, b.spent_at), now), now) as until
        from (select) one left join "evenkeel"._bucket b on b.queue_id = q.id and b.group_key = ''
        where (q.rate).claims is not null
    ) bucket
$$;


--
-- Name: _queue_demand(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_demand(queue text, OUT jobs bigint, OUT is_exact boolean) RETURNS record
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
    most_groups int := 1000;
    now timestamptz := clock_timestamp();
    q "evenkeel"._queue := "evenkeel"._queue_row(queue);
    outlook record := "evenkeel"._outlook(q, now);
    streams record;
    group_keys text[];
begin
    if outlook.room = 0 then
        select 0, true into jobs, is_exact;
        return;
    end if;

    -- Full groups are never parked. However many there are, they must not use up the look at the others.
    most_groups := most_groups + (select count(distinct r.group_key) from "evenkeel"._running r where r.queue_id = q.id);
    streams := "evenkeel"._streams_in_use(queue);
    group_keys := array(
        select unnest(s.group_keys) collate "C" from "evenkeel"._sweep(streams.open, '', most_groups + 1) s
        union select awake.group_key from "evenkeel"._parked_streams(q.id) s, lateral (
            select p.group_key from "evenkeel"._parked p where p.queue_id = q.id and p.stream = s.stream and p.wake_at <= now
            order by p.wake_at limit most_groups + 1
        ) awake
        union select jsonb_object_keys(outlook.due)
        union select jsonb_object_keys(outlook.lapsed)
        union select unnest(outlook.roused)
        limit most_groups + 1);

    select count(*) into jobs
    from (
        select from "evenkeel"._prospects(q, group_keys, outlook.due, outlook.lapsed, now) g,
            "evenkeel"._could_start(queue, streams.claimable, g.group_key, g.room, g.coming)
        limit least(outlook.room, most_jobs + 1)
    ) startable;
    is_exact := jobs <= most_jobs
        and (jobs is not distinct from outlook.room or outlook.is_whole and cardinality(group_keys) <= most_groups);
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
        insert into "evenkeel"._queue (name) values (queue) on conflict do nothing;
    end loop;
    return queue_id;
end $$;


--
-- Name: _queue_info(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_info(queue text) RETURNS TABLE(scheduled bigint, ready bigint, running bigint, succeeded bigint, dead bigint, cancelled bigint, oldest_wait_seconds double precision, demand bigint, groups_at_limit bigint, lower_bounds text[], is_paused boolean, throttled_until timestamp with time zone, workers bigint, unserved_kinds text[], concurrency integer, concurrency_source text, declared_concurrency integer, rate jsonb, rate_source text, declared_rate jsonb, group_concurrency integer, group_concurrency_source text, declared_group_concurrency integer, group_rate jsonb, group_rate_source text, declared_group_rate jsonb)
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
    streams record := "evenkeel"._streams_in_use(queue);
    wanted record := "evenkeel"._queue_demand(queue);
    at_limit record := "evenkeel"._groups_at_limit(q, streams.every, now);
    oldest timestamptz;
begin
    select count(*), min(j.run_at) into ready, oldest
    from (
        select j.run_at from unnest(streams.every) s(stream), lateral (
            select j.run_at from "evenkeel"._ready j
            where j.lane between s.stream and "evenkeel"._past(s.stream) order by j.lane limit cap + 1
        ) j
        limit cap + 1
    ) j;
    if ready > cap then
        oldest := least(oldest, (select min(j.run_at) from "evenkeel"._eldest(queue, 1000) j));
    end if;
    oldest_wait_seconds := greatest(date_part('epoch', now - oldest), 0);

    scheduled := (select count(*) from (select from "evenkeel"._scheduled j where j.queue = q.name order by j.run_at limit cap + 1) j);
    running := (select count(*) from "evenkeel"._running j where j.queue_id = q.id);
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
        oldest_wait_seconds, wanted.jobs, at_limit.groups,
        array_remove(array[
            case when scheduled > cap then 'scheduled' end, case when ready > cap then 'ready' end,
            case when succeeded > cap then 'succeeded' end, case when dead > cap then 'dead' end,
            case when cancelled > cap then 'cancelled' end, case when ready > cap then 'oldest_wait_seconds' end,
            case when not wanted.is_exact then 'demand' end, case when not at_limit.is_exact then 'groups_at_limit' end
        ], null),
        q.paused, (select b.throttled_until from "evenkeel"._queue_bucket(q, now) b),
        (select count(*) from "evenkeel"._worker w where q.id = any(w.queue_ids) and "evenkeel"._holds_lease(w, now)),
        array(
            select k.kind from unnest(streams.kinds) k(kind)
            where not exists (
                select from "evenkeel"._worker w where "evenkeel"._stream(queue, k.kind) = any(w.streams) and "evenkeel"._holds_lease(w, now))),
        whole.concurrency, whole.concurrency_source, whole.declared_concurrency, whole.rate, whole.rate_source, whole.declared_rate,
        each.concurrency, each.concurrency_source, each.declared_concurrency, each.rate, each.rate_source, each.declared_rate
    from "evenkeel"._limits_of(q.id, true, null, null) whole, "evenkeel"._limits_of(q.id, false, null, null) each;
end $$;


--
-- Name: _queue_names(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_names() RETURNS TABLE(name text)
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
    select q.name from "evenkeel"._queue q
    union select q.name from "evenkeel"._scheduled_queues() q
    union select s.queue from "evenkeel"._ready_streams() s
    union select q.name from "evenkeel"._finished_queues() q
$$;


--
-- Name: _queue_row(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_row(queue text) RETURNS evenkeel._queue
    LANGUAGE sql STABLE
    AS $$
    select coalesce(
        (select q from "evenkeel"._queue q where q.name = queue),
        jsonb_populate_record(null::"evenkeel"._queue, jsonb_build_object('name', queue) || '{
            "id": 0, "paused": false, "has_groups": false, "tiers": [""], "tier_concurrencies": [2147483647], "tier_weights": [1]
        }'))
$$;


--
-- Name: _queue_streams(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._queue_streams(queue text) RETURNS bytea[]
    LANGUAGE sql STABLE
    AS $_$
    select array(select distinct "evenkeel"._stream(s.queue, s.kind) from "evenkeel"._ready_streams() s where s.queue = $1)
$_$;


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
begin
    with first as (
        select n.ctid, sum(coalesce(cardinality(n.group_keys), 1)) over earlier as work_before
        from (select n.ctid, n.group_keys from "evenkeel"._note n where n.queue = queue order by n.news limit 1000) n
        window earlier as (rows between unbounded preceding and 1 preceding)
    ), read as (
        delete from "evenkeel"._note n
        where n.ctid = any(array(select first.ctid from first where coalesce(first.work_before, 0) < 1000))
        returning n.sequence, n.group_keys
    )
    select array(select distinct n.sequence from read n where n.sequence is not null), array(select unnest(n.group_keys) from read n),
        (select sum(coalesce(cardinality(n.group_keys), 1)) >= 1000 from read n)
    into sequences, group_keys, has_more;

    is_stuck := case when sequences = '{}' then false else "evenkeel"._advance_sequences(queue, sequences) end;
    if group_keys <> '{}' then
        perform "evenkeel"._rouse(queue, group_keys);
    end if;
    has_more := has_more is true and not is_stuck;
end $$;


--
-- Name: _ready_lane(text, text, text, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._ready_lane(queue text, kind text, group_key text, behind boolean) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select "evenkeel"._lane(
        case when behind then "evenkeel"._behind("evenkeel"._stream(queue, kind)) else "evenkeel"._stream(queue, kind) end, group_key)
$$;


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
            where j.lane > "evenkeel"._past(hop.stream) order by j.lane limit 1
        ) following
    )
    select * from hop
$$;


--
-- Name: _refuse(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._refuse(action text, fault text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if fault is not null then
        raise invalid_parameter_value using message = format('cannot %s: %s', action, fault);
    end if;
end $$;


--
-- Name: _release(bigint[], bigint[], text[], text[], double precision[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._release(ids bigint[], claims bigint[], endings text[], errors text[], delays double precision[]) RETURNS integer
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    released int;
    finished_ids bigint[];
begin
    with ended as (
        delete from "evenkeel"._running r
        using unnest(ids, claims, endings, errors, delays) e(id, claim, ending, error, delay)
        -- A plain `=` would let a plan that was made for an empty table scan all of it.
        where e.ending <> 'succeeded' and r.id = any(array[e.id]) and r.claim = e.claim
        returning r.*, e.ending, e.error, e.delay,
            e.ending <> 'interrupted' and "evenkeel"._runs_at_most_once(r.worker_id, r.queue, r.kind) as is_spent
    ), examined as (
        select j.*, c.job_id is not null as is_completed, c.output as completed_output,
            c.job_id is null and (j.is_spent or j.ending in ('failed', 'gave_up', 'lost')) as is_failure
        from ended j left join lateral (
            select * from "evenkeel"._completion c where c.job_id = j.id and c.claim = j.claim limit 1
        ) c on true
    ), judged as (
        select j.*, j.attempt - (not j.is_failure)::int as attempts_used, j.rescues + (j.ending = 'lost')::int as rescued,
            case
                when j.is_completed then 'succeeded'
                when j.cancelling then 'cancelled'
                when j.ending = 'gave_up' or j.is_spent or (j.is_failure and j.attempt >= j.attempts_allowed) then 'dead'
            end::"evenkeel"._final_state as final_state,
            now + make_interval(secs => coalesce(case when j.ending = 'snoozed_group' and j.group_key <> '' then 0 end, j.delay, case
                when j.ending = 'failed' then "evenkeel"._backoff(j.attempt)
                -- A job that keeps being lost may be what kills its process. The jitter parts it from its neighbours.
                when j.ending = 'lost' and j.rescues > 0 then "evenkeel"._backoff(j.rescues + 1)
                else 0
            end)) as next_run_at
        from examined j
    ), completions as (
        delete from "evenkeel"._completion c where c.job_id = any(array(select j.id from judged j where j.is_completed))
    ), failures as (
        insert into "evenkeel"._failure (job_id, claim, failed_at, attempt, error)
        select j.id, j.claim, now, j.attempt, case
            when j.is_spent and j.ending <> 'gave_up'
            then coalesce(j.error, 'the job was snoozed') || ' (it runs at most once, and so is not started again)'
            else j.error
        end
        from judged j where j.is_failure
    ), finished as (
        insert into "evenkeel"._finished (
            started_at, finished_at, state, output,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.started_at, now, j.final_state, j.completed_output,
            j.id, j.created_at, j.run_at, j.options, j.attempt, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is not null
    ), ready as (
        insert into "evenkeel"._ready (
            lane, id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, false),
            j.id, j.created_at, now, j.options, j.attempts_used, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is null and j.next_run_at <= now
    ), scheduled as (
        insert into "evenkeel"._scheduled (
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, j.next_run_at, j.options, j.attempts_used, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is null and j.next_run_at > now
    ), announced as materialized (
        select count(*) as jobs,
            case when bool_or(j.next_run_at <= now or j.ending = 'lost') then "evenkeel"._announce(j.queue, null) end,
            "evenkeel"._announce_due(j.queue, min(j.next_run_at) filter (where j.final_state is null and j.next_run_at > now))
        from judged j group by j.queue
    )
    select coalesce(sum(a.jobs), 0), array(select j.id from judged j where j.final_state is not null)
    into released, finished_ids from announced a;

    if finished_ids <> '{}' then
        perform "evenkeel"._ended(finished_ids);
    end if;
    return released;
end $$;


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
        from "evenkeel"._finished j, lateral (
            select u.ctid from "evenkeel"._unique u
            where u.key = "evenkeel"._scoped_key(j.kind, j.group_key, j.options ->> 'unique_key')
                and u.job_id = j.id and u.held_until <> 'time'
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
-- Name: _renew(bigint); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._renew(IN worker_id bigint, OUT alive boolean)
    LANGUAGE plpgsql
    AS $$
begin
    commit;
    set transaction isolation level read committed;
    perform "evenkeel"._commit_durably();
    update "evenkeel"._worker w set expires_at = clock_timestamp() + w.lease where w.id = worker_id and not w.dead;
    alive := found;
    commit;
end $$;


--
-- Name: _require_read_committed(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._require_read_committed() RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        raise invalid_transaction_state using message = format(
            'a fetch needs a READ COMMITTED transaction, and this one is %s',
            upper(current_setting('transaction_isolation')));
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
    rescued int;
begin
    select "evenkeel"._release(
        array_agg(lost.id), array_agg(lost.claim), array_agg('lost'::text),
        array_agg('the job was fetched, and its lease ran out before it was completed or failed'::text), null)
    into rescued
    from unnest(queue_ids) q(id), lateral (
        select r.id, r.claim from "evenkeel"._running r
        where r.queue_id = q.id and r.expires_at < now
        order by r.expires_at limit 1000 for update skip locked
    ) lost
    having count(*) > 0;
    return coalesce(rescued, 0);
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
begin
    if not pg_try_advisory_xact_lock("evenkeel".lock_class(), -2) then
        return 0;
    end if;
    foreach worker_id in array worker_ids loop
        batch := "evenkeel"._hand_back(worker_id, null, 'lost');
        rescued := rescued + batch.released;
        if batch.done then
            -- Slots that it freed just before it died may be unknown to the others.
            perform "evenkeel"._announce(q.name, null) from "evenkeel"._queue q
            where q.id = any((select w.queue_ids from "evenkeel"._worker w where w.id = worker_id)::int[]);
            delete from "evenkeel"._worker w where w.id = worker_id;
        end if;
    end loop;
    return rescued;
end $$;


--
-- Name: _retry(bigint[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._retry(job_ids bigint[]) RETURNS bigint[]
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
        delete from "evenkeel"._finished j where j.id = any(retried.ids) returning j.*
    )
    insert into "evenkeel"._ready (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, j.id = any(behind)),
        j.id, j.created_at, now, nullif(j.options - 'deadline', '{}'), j.priority, j.queue, j.kind, j.group_key, j.payload
    from revived j;

    perform "evenkeel"._announce(q.name, null) from (select distinct unnest(retried.queues)) q(name);
    return retried.ids;
end $$;


--
-- Name: _rooms(integer, text[], integer, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rooms(queue_id integer, group_keys text[], group_limit integer, has_groups boolean) RETURNS integer[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    unlimited constant int := 2147483647;
    rooms int[] := array_fill(group_limit, array[cardinality(group_keys)]);
    -- Jobs without a group have no limit. Their key sorts first.
    limited text[] := case when group_keys[1] = '' then group_keys[2:] else group_keys end;
    running jsonb;
begin
    if group_limit < unlimited or has_groups then
        select r.counts into running from "evenkeel"._running_in(queue_id, limited) r;
    end if;

    if has_groups or running is not null then
        rooms := array(
            select coalesce(case when has_groups then (
                select own.concurrency from "evenkeel"._own_limits(queue_id, named.key) own
            ) end, group_limit) - coalesce((running -> named.key)::int, 0)
            from unnest(group_keys) named(key));
    end if;
    if group_keys[1] = '' then
        rooms[1] := unlimited;
    end if;
    return rooms;
end $$;


--
-- Name: _rouse(text, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._rouse(queue text, group_keys text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    queue_id int := (select q.id from "evenkeel"._queue q where q.name = queue);
    places tid[];
begin
    if group_keys is null then
        places := array(select p.ctid from "evenkeel"._parked p where p.queue_id = queue_id and p.wake_at > now);
    else
        places := array(
            select (select p.ctid from "evenkeel"._parked p where p.lane = "evenkeel"._lane(s.stream, g.key))
            from "evenkeel"._parked_streams(queue_id) s, unnest(group_keys) g(key));
    end if;
    update "evenkeel"._parked p set wake_at = now where p.ctid = any(places) and greatest(p.wake_at, now) <> now;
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
        update "evenkeel"._scheduled j set run_at = least(j.run_at, now) where j.id = any(job_ids) returning j.id, j.queue
    )
    select coalesce(array_agg(j.id), '{}'), array_agg(distinct j.queue) into due, queues from hastened j;

    perform "evenkeel"._announce_due(q.name, now) from unnest(queues) q(name);
    return due;
end $$;


--
-- Name: _running_in(integer, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._running_in(queue_id integer, group_keys text[]) RETURNS TABLE(counts jsonb)
    LANGUAGE sql STABLE
    AS $_$
    select jsonb_object_agg(r.group_key, r.jobs)
    from (
        select j.group_key, count(*) as jobs from "evenkeel"._running j
        where j.queue_id = $1 and j.group_key = any(group_keys) group by j.group_key
    ) r
$_$;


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
-- Name: _scheduled_in(text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scheduled_in(queue text, group_key text, most integer) RETURNS TABLE(id bigint)
    LANGUAGE sql STABLE
    AS $_$
    select j.id from "evenkeel"._scheduled j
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
-- Name: _scoped_key(text, text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._scoped_key(kind text, group_key text, unique_key text) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
    select convert_to(kind, 'UTF8') || decode('00', 'hex') || convert_to(group_key, 'UTF8') || decode('00', 'hex')
        || convert_to(unique_key, 'UTF8')
$$;


--
-- Name: _screen(tid[], bytea[], text[], integer[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._screen(INOUT picks tid[], streams bytea[], group_keys text[], rooms integer[], share integer, OUT due_at timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    now timestamptz := clock_timestamp();
    expired bigint[];
    behind tid[];
begin
    for passes_left in reverse 7 .. 0 loop
        select array_agg(j.ctid) filter (where j.verdict is null),
            array_agg(j.id) filter (where j.verdict = 'expired'), array_agg(j.ctid) filter (where j.verdict = 'behind')
        into picks, expired, behind
        from (
            select j.ctid, j.id, case
                when (j.options ->> 'deadline')::timestamptz <= now then 'expired'
                when j.options ? 'sequence_key' and j.id <> (
                    select h.job_id from "evenkeel"._sequence_head("evenkeel"._sequence_of(j.queue, j.group_key, j.options)) h
                ) then 'behind'
            end as verdict
            from "evenkeel"._ready j where j.ctid = any(picks) offset 0
        ) j;
        exit when expired is null and behind is null;

        due_at := now;
        update "evenkeel"._ready j set lane = "evenkeel"._ready_lane(j.queue, j.kind, j.group_key, true) where j.ctid = any(behind);
        if expired is not null then
            perform "evenkeel"._expire(expired);
        end if;
        if passes_left > 0 then
            picks := ("evenkeel"._pick(streams, group_keys, rooms, share)).picks;
        end if;
    end loop;

    -- A plain `s.waiting` would let a plan that was made for an empty table scan the whole key.
    update "evenkeel"._sequence s set waiting = false
    where s.waiting::int = 1 and s.ctid = any(array(
        select member.place
        from "evenkeel"._ready j, "evenkeel"._sequence_member("evenkeel"._sequence_of(j.queue, j.group_key, j.options), j.id) member
        where j.ctid = any(picks) and j.options ? 'sequence_key'));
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
-- Name: _serve(evenkeel._claimer, evenkeel._queue, bytea[], text[], tid[], integer[], integer, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._serve(claimer evenkeel._claimer, q evenkeel._queue, streams bytea[], group_keys text[], heads tid[], owed integer[], rounds integer, want integer, OUT ids bigint[], OUT reached integer, OUT blocked integer, OUT is_contended boolean, OUT due_at timestamp with time zone, OUT hungry text[], OUT hungry_weight integer, OUT debts evenkeel._debt[], OUT held_keys text[], OUT held_untils timestamp with time zone[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    keys text[];
    quotas int[];
    rates "evenkeel"._rate[];
    spent float8[];
    has_rates boolean;
    most int;
    promised int;
    started record;
    charged record;
begin
    with candidates as (
        select s.place, s.group_key as key, heads[s.place] as head, s.concurrency, s.rate, s.spent, s.held_until,
            coalesce(owed[s.place], s.weight) as entitled,
            case
                when heads[s.place] is null then 0
                when claimer.group_slots is null or s.group_key = '' then s.room
                else least(s.room, greatest(claimer.group_slots - (
                    select count(*)::int from "evenkeel"._running r
                    where r.group_key = s.group_key and r.queue_id = q.id and r.worker_id = claimer.worker_id), 0))
            end as room
        from "evenkeel"._standings(q, group_keys, now) s
        order by s.place
    ), turns as (
        select c.*, least(c.room, c.entitled * rounds) as wish,
            want - sum(least(c.room, c.entitled * rounds)) over (order by c.place rows unbounded preceding) as left_after
        from candidates c
    )
    select count(*), count(*) filter (where t.quota = 0), max(t.quota), sum(t.quota),
        array_agg(t.key) filter (where t.quota > 0), array_agg(t.head) filter (where t.quota > 0),
        array_agg(t.quota) filter (where t.quota > 0), count(t.rate) > 0,
        array_agg(t.rate) filter (where t.quota > 0), array_agg(t.spent) filter (where t.quota > 0),
        array_agg(t.key) filter (where t.room > t.quota), sum(t.entitled) filter (where t.room > t.quota),
        array_agg((t.key, t.entitled - t.quota, t.concurrency)::"evenkeel"._debt) filter (
            where t.entitled > t.quota and (t.entitled > 1 or owed is not null) and t.held_until is null and t.head is not null),
        array_agg(t.key) filter (where t.held_until is not null), array_agg(t.held_until) filter (where t.held_until is not null)
    into reached, blocked, most, promised, keys, heads, quotas, has_rates, rates, spent, hungry, hungry_weight, debts, held_keys, held_untils
    from (select t.*, (t.wish + least(t.left_after, 0))::int as quota from turns t where t.wish + t.left_after > 0 offset 0) t;
    if keys is null then
        return;
    end if;

    is_contended := true;
    started := "evenkeel"._start(claimer, streams, keys, heads, quotas, most);
    ids := started.ids;
    due_at := started.due_at;
    if ids is not null and has_rates then
        if cardinality(ids) < promised then
            quotas := array(select cardinality(array_positions(started.groups, g.key)) from unnest(keys) g(key));
        end if;
        charged := "evenkeel"._charge(q.id, keys, rates, spent, quotas, now);
        held_keys := held_keys || charged.held_keys;
        held_untils := held_untils || charged.held_untils;
    end if;
end $$;


--
-- Name: _set_deadlines(timestamp with time zone, bigint[], timestamp with time zone[], jsonb[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._set_deadlines(now timestamp with time zone, ids bigint[], run_ats timestamp with time zone[], options jsonb[]) RETURNS jsonb[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
begin
    options := array(
        select case when j.options ? 'deadline_ms'
            then j.options - 'deadline_ms'
                || jsonb_build_object('deadline', greatest(j.run_at, now) + "evenkeel"._from_ms(j.options -> 'deadline_ms'))
            else j.options
        end
        from unnest(run_ats, options) j(run_at, options));

    insert into "evenkeel"._deadline (job_id, check_at)
    select j.id, (j.options ->> 'deadline')::timestamptz from unnest(ids, options) j(id, options) where j.options ? 'deadline';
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
    limits "evenkeel"._limit;
begin
    delete from "evenkeel"._limit l where l.queue_id = queue_id and l.scope = scope and l.name = name and not l.declared
    returning l.* into limits;
    limits := jsonb_populate_record(
        limits, change || jsonb_build_object('queue_id', queue_id, 'scope', scope, 'name', name, 'declared', false));
    if num_nonnulls(limits.concurrency, limits.rate, limits.weight, limits.paused) > 0 then
        insert into "evenkeel"._limit select limits.*;
    end if;
    perform "evenkeel"._summarize(queue_id);

    if scope <> 'group' then
        return;
    elsif limits.paused then
        perform "evenkeel"._park(queue_id, "evenkeel"._queue_streams(queue), array[name], '{infinity}', 1000);
    else
        -- Resuming a group also ends its snooze.
        delete from "evenkeel"._snooze s where change ? 'paused' and s.queue_id = queue_id and s.group_key = name;
        perform "evenkeel"._rouse(queue, array[name]);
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
-- Name: _shortlist(text, evenkeel._filter); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._shortlist(source text, filter evenkeel._filter) RETURNS bigint[]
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
                    and coalesce("evenkeel"._lane(s.stream, g.key), "evenkeel"._past(s.stream))
                order by r.lane limit too_many
            ) j
            where (filter.queues is null or s.queue = any(filter.queues))
                and (filter.kinds is null or s.kind = any(filter.kinds))
            limit too_many);
    elsif source in ('finished', 'unsuccessful') then
        ids := array(
            select j.id
            from "evenkeel"._finished_queues() q(name), unnest(enum_range(null::"evenkeel"._final_state)) s(state), lateral (
                select f.id from "evenkeel"._finished f
                where f.queue = q.name and f.state = s.state
                    and f.finished_at >= coalesce(filter.finished_since, '-infinity')
                    and f.finished_at < coalesce(filter.finished_before, 'infinity')
                order by f.finished_at limit too_many
            ) j
            where (filter.queues is null or q.name = any(filter.queues))
                and (filter.states is null or s.state::text = any(filter.states))
            limit too_many);
    end if;
    return case when cardinality(ids) < too_many then ids end;
end $$;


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
-- Name: _snooze_reported_groups(bigint[], bigint[], text[], double precision[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._snooze_reported_groups(ids bigint[], claims bigint[], endings text[], delays double precision[]) RETURNS void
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
        select (r.queue_id, r.group_key, clock_timestamp() + make_interval(secs => e.delay))::"evenkeel"._snooze
        from unnest(ids, claims, endings, delays) e(id, claim, ending, delay), "evenkeel"._running r
        where e.ending = 'snoozed_group' and r.id = any(array[e.id]) and r.claim = e.claim and r.group_key <> '');
begin
    perform "evenkeel"._lock_queue(q.id) from unnest(array(select distinct s.queue_id from unnest(snoozes) s order by 1)) q(id);
    insert into "evenkeel"._snooze select * from unnest(snoozes);
end $$;


--
-- Name: _sort_debts(integer, evenkeel._debt[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sort_debts(queue_id integer, debts evenkeel._debt[], OUT payable evenkeel._debt[], OUT waiting evenkeel._debt[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    group_keys text[] := array(select d.group_key from unnest(debts) d);
    running jsonb := (select r.counts from "evenkeel"._running_in(queue_id, group_keys) r);
begin
    select array_agg(d) filter (where ((running -> d.group_key)::int >= d.concurrency) is not true),
        array_agg(d) filter (where (running -> d.group_key)::int >= d.concurrency)
    into payable, waiting from unnest(debts) d;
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
-- Name: _standing(evenkeel._queue, text, timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._standing(q evenkeel._queue, group_key text, now timestamp with time zone) RETURNS TABLE(concurrency integer, rate evenkeel._rate, weight integer, paused boolean, running integer, spent double precision, snoozed_until timestamp with time zone, throttled_until timestamp with time zone, held_until timestamp with time zone, room integer)
    LANGUAGE sql STABLE
    AS $$
    select s.concurrency, s.rate, s.weight, s.paused, s.running, s.spent, s.snoozed_until, s.throttled_until, s.held_until, s.room
    from "evenkeel"._standings(q, array[group_key], now) s
$$;


--
-- Name: _standings(evenkeel._queue, text[], timestamp with time zone); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._standings(q evenkeel._queue, group_keys text[], now timestamp with time zone) RETURNS TABLE(place bigint, group_key text, concurrency integer, rate evenkeel._rate, weight integer, paused boolean, running integer, spent double precision, snoozed_until timestamp with time zone, throttled_until timestamp with time zone, held_until timestamp with time zone, room integer)
    LANGUAGE sql STABLE
    AS $$
    select g.*, held.until,
        case when held.until is not null then 0
            else greatest(least(g.concurrency - g.running, floor((g.rate).burst - g.spent + 1e-9)), 0)::int end
    from (
        select g.place, g.key, g.concurrency, g.rate, g.weight, g.paused, g.running,
            "evenkeel"._spent(g.rate, g.spent, g.spent_at, now) as spent,
            case when exists (select from "evenkeel"._snooze s where s.queue_id = q.id) then (
                select max(s.until) filter (where s.until > now) from "evenkeel"._snooze s where s.queue_id = q.id and s.group_key = g.key
            ) end as snoozed_until,
            nullif(greatest("evenkeel"._next_claim_at(g.rate, g.spent, g.spent_at), now), now) as throttled_until
        from (
            select g.place, g.key, g.running, g.spent, g.spent_at,
                case when g.key = '' then 2147483647 else coalesce((g.own).concurrency, q.tier_concurrencies[g.tier]) end as concurrency,
                case when g.key = '' or (g.own).rate.claims = 2147483647 then null
                    else coalesce((g.own).rate, q.tier_rates[g.tier]) end as rate,
                coalesce((g.own).weight, q.tier_weights[g.tier]) as weight,
                (g.own).paused is true as paused
            from (
                -- A full join cannot be a nested loop, so each table is read in one pass, at half the cost of probes.
                select named.place, named.key, coalesce(array_position(q.tiers, member.tier), 1) as tier,
                    coalesce(running.jobs, 0)::int as running, bucket.spent, bucket.spent_at,
                    case when q.has_groups then (select own from "evenkeel"._own_limits(q.id, named.key) own) end as own
                from unnest(group_keys) with ordinality named(key, place)
                full join (
                    select * from "evenkeel"._tier_member m where cardinality(q.tiers) > 1 and m.group_key = any(group_keys) offset 0
                ) member on member.group_key = named.key
                full join (
                    select * from "evenkeel"._bucket b where b.group_key = any(group_keys) and b.queue_id = q.id offset 0
                ) bucket on bucket.group_key = named.key
                full join (
                    select r.group_key, count(*) as jobs from "evenkeel"._running r
                    where r.group_key = any(array_remove(group_keys, '')) and r.queue_id = q.id group by r.group_key
                ) running on running.group_key = named.key
                offset 0
            ) g
            offset 0
        ) g
        offset 0
    ) g, lateral (
        select case when g.paused or g.concurrency = 0 then 'infinity' else greatest(g.snoozed_until, g.throttled_until) end as until
    ) held
$$;


--
-- Name: _start(evenkeel._claimer, bytea[], text[], tid[], integer[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._start(claimer evenkeel._claimer, streams bytea[], group_keys text[], heads tid[], rooms integer[], share integer, OUT ids bigint[], OUT groups text[], OUT due_at timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    picks tid[];
    has_conditions boolean;
    now timestamptz;
begin
    if share = 1 then
        picks := array(
            select j.ctid from "evenkeel"._ready j
            where j.ctid = any(heads) and "evenkeel"._has_conditions(j.options) is not true for update skip locked);
    end if;
    if picks is null or cardinality(picks) < cardinality(group_keys) then
        select * into picks, has_conditions from "evenkeel"._pick(streams, group_keys, rooms, share);
        if has_conditions then
            select * into picks, due_at from "evenkeel"._screen(picks, streams, group_keys, rooms, share);
        end if;
    end if;

    now := clock_timestamp();
    with taken as (
        delete from "evenkeel"._ready j where j.ctid = any(picks) returning j.*
    ), started as (
        insert into "evenkeel"._running (
            claim, started_at, worker_id, call_number, expires_at, queue_id, capped, attempts_allowed,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select claimer.claim, now, claimer.worker_id, claimer.call_number, now + claimer.lease, claimer.queue_id, claimer.capped,
            coalesce((j.options -> 'max_attempts')::int, claimer.attempts_allowed[array_position(claimer.kinds, j.kind)]),
            j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
    )
    select array_agg(j.id), array_agg(j.group_key) into ids, groups from taken j;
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
-- Name: _stream(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._stream(queue text, kind text) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    select int8send(hashtextextended(kind, hashtextextended(queue, 0)))
$$;


--
-- Name: _streams_in_use(text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._streams_in_use(queue text, OUT every bytea[], OUT claimable bytea[], OUT open bytea[], OUT kinds text[]) RETURNS record
    LANGUAGE sql STABLE
    AS $_$
    select array_agg(s.stream),
        array_agg(s.stream) filter (where s.stream <> "evenkeel"._behind("evenkeel"._stream(s.queue, s.kind))),
        array_agg(s.stream) filter (where s.stream = "evenkeel"._stream(s.queue, s.kind)),
        array_agg(distinct s.kind)
    from "evenkeel"._ready_streams() s where s.queue = $1
$_$;


--
-- Name: _summarize(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._summarize(queue_id integer) RETURNS void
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
            select coalesce((array_agg(l.concurrency order by l.rank) filter (where l.concurrency is not null))[1], unlimited) as concurrency,
                "evenkeel"._unless_unlimited((array_agg(l.rate order by l.rank) filter (where l.rate is not null))[1]) as rate,
                coalesce((array_agg(l.weight order by l.rank) filter (where l.weight is not null))[1], 1) as weight
            from "evenkeel"._inherited_limits(queue_id, tier.name) l
        ) best
    ) t;
    if cardinality(q.tiers) > 101 then
        raise invalid_parameter_value using message = format(
            'queue %s would have limits for %s tiers, and the limit is 100', to_json(q.name), cardinality(q.tiers) - 1);
    end if;

    q.paused := whole.paused;
    q.concurrency := whole.concurrency;
    q.rate := whole.rate;
    q.all_capped := q.all_capped and q.concurrency is not null;
    q.has_groups := (select true from "evenkeel"._limit l where l.queue_id = queue_id and l.scope = 'group' order by l.name limit 1) is true;
    q.has_controls := (
        select true from "evenkeel"._limit l
        where l.queue_id = queue_id and l.scope <> 'queue' and (l.scope = 'tier' or l.rate is not null or l.weight is not null or l.paused)
        order by l.paused limit 1) is true;

    if q is distinct from stored then
        update "evenkeel"._queue summary set
            paused = q.paused, concurrency = q.concurrency, rate = q.rate, all_capped = q.all_capped,
            tiers = q.tiers, tier_concurrencies = q.tier_concurrencies, tier_rates = q.tier_rates, tier_weights = q.tier_weights,
            has_groups = q.has_groups, has_controls = q.has_controls
        where summary.id = queue_id;
    end if;
    if (q.tiers, q.tier_concurrencies, q.tier_rates) is distinct from (stored.tiers, stored.tier_concurrencies, stored.tier_rates) then
        perform "evenkeel"._rouse(q.name, null);
    end if;
end $$;


--
-- Name: _sweep(bytea[], text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._sweep(streams bytea[], next_key text, most integer) RETURNS TABLE(group_keys text[], heads tid[], newest bigint)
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
                    select j.group_key, j.priority, j.id, j.ctid, j.lane || decode('00', 'hex') as next_lane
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
-- Name: _take_controlled_turns(evenkeel._claimer, bytea[], text, bigint, evenkeel._debt[], text[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_controlled_turns(claimer evenkeel._claimer, streams bytea[], INOUT next_key text, INOUT horizon bigint, INOUT debts evenkeel._debt[], among text[], want integer, OUT ids bigint[], OUT blocked integer, OUT is_contended boolean, OUT due_at timestamp with time zone) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    most_debts constant int := 1024;
    q "evenkeel"._queue := (select stored from "evenkeel"._queue stored where stored.id = claimer.queue_id);
    has_parked boolean := exists (select from "evenkeel"._parked p where p.queue_id = claimer.queue_id);
    all_streams bytea[] := streams;
    woken text[];
    payable "evenkeel"._debt[];
    -- What was still wanted when the current round began, if it began in this claim.
    want_at_round int;
    most int;
    owed record;
    seen record;
    served record;
    heads tid[];
    hungry text[];
    hungry_weight int;
    rounds int := 1;
    held_keys text[];
    held_untils timestamptz[];
begin
    blocked := 0;
    if want = 0 then
        return;
    end if;
    if has_parked then
        all_streams := streams || array(select "evenkeel"._parked_stream(s.stream) from unnest(streams) s(stream));
        woken := "evenkeel"._wake(q.id, streams);
        among := case when among is not null then among || woken end;
    end if;
    if debts is not null then
        select * into payable, debts from "evenkeel"._sort_debts(q.id, debts);
    end if;

    while want > 0 loop
        -- Looking further ahead after each blocked group keeps the number of passes small.
        most := want + blocked;
        if payable <> '{}' then
            select array_agg(d.group_key) as group_keys, array_agg(d.starts) as starts into owed from unnest(payable[:most]) d;
            heads := "evenkeel"._heads(streams, all_streams, owed.group_keys, null, null);
            served := "evenkeel"._serve(claimer, q, all_streams, owed.group_keys, heads, owed.starts, 1, want);
            payable := payable[served.reached + 1:];
        else
            if next_key = '' then
                exit when want = want_at_round or hungry = '{}';
                -- After a whole round only the hungry can have more, and with slots to spare they take several rounds at once.
                among := coalesce(hungry, among);
                rounds := greatest(want / hungry_weight, 1);
                want_at_round := want;
                horizon := null;
                hungry := '{}';
                hungry_weight := 0;
            end if;
            seen := "evenkeel"._next_groups(q.id, streams, has_parked, among, next_key, most);
            if seen.group_keys is null then
                next_key := '';
                continue;
            end if;

            heads := "evenkeel"._heads(
                streams, all_streams, seen.group_keys, seen.heads, case when has_parked or seen.newest > horizon then horizon end);
            served := "evenkeel"._serve(claimer, q, all_streams, seen.group_keys, heads, null, rounds, want);
            if hungry is not null then
                hungry := hungry || served.hungry;
                hungry_weight := hungry_weight + coalesce(served.hungry_weight, 0);
            end if;
            -- A new turn replaces what was left of the last.
            if debts <> '{}' then
                debts := array(select d from unnest(debts) d where d.group_key not between next_key and seen.group_keys[served.reached]);
            end if;
            next_key := case when served.reached < cardinality(seen.group_keys) or served.reached = most
                then seen.group_keys[served.reached] || chr(1) else '' end;
        end if;

        ids := ids || served.ids;
        debts := debts || served.debts;
        want := want - coalesce(cardinality(served.ids), 0);
        blocked := blocked + served.blocked;
        is_contended := is_contended or served.is_contended;
        due_at := coalesce(due_at, served.due_at);
        held_keys := held_keys || served.held_keys;
        held_untils := held_untils || served.held_untils;
    end loop;

    -- With slots left over, nobody was kept waiting for one.
    debts := case when want = 0 then nullif((payable || debts)[:most_debts], '{}') end;
    if held_keys is not null then
        -- A few held groups cost less to hop over than to park. Parking a crowd costs a claim about what hopping did.
        perform "evenkeel"._park(q.id, streams, held_keys, held_untils,
            case when blocked >= 32 then least(greatest(2 * cardinality(held_keys), 256), 4096) else 0 end);
    end if;
    if has_parked or held_keys is not null then
        due_at := least(due_at, "evenkeel"._next_wake(q.id, streams));
    end if;
end $$;


--
-- Name: _take_key(bytea, bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_key(key bytea, job_id bigint, options jsonb, OUT id bigint, OUT is_locked boolean, OUT ready_queue text) RETURNS record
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
begin
    id := job_id;
    is_locked := false;
    loop
        insert into "evenkeel"._unique values (key, job_id, held_until, coalesce(tick, clock_timestamp()) + lasts) on conflict do nothing;
        if found then
            return;
        end if;
        select * into taken from "evenkeel"._unique u where u.key = key for update;
        exit when found;
    end loop;

    -- The lock misses a job that has moved on since it was located.
    loop
        select * into holder from "evenkeel"._locate(taken.job_id);
        holds := case
            when taken.held_until = 'time' then taken.check_at > coalesce(tick, clock_timestamp())
            when holder.state is null then false
            when holder.state = 'running' then taken.held_until = 'finished' and exists (
                -- One that is being stopped, or has completed in its transaction, will not do the duplicate's work.
                select from "evenkeel"._running r
                where r.id = any(array[taken.job_id]) and not r.cancelling
                    and not exists (select from "evenkeel"._completion c where c.job_id = r.id))
            when (holder.options ->> 'deadline')::timestamptz <= clock_timestamp() then false
            else taken.held_until = 'finished' or holder.attempt = 0
        end;
        exit when not holds or holder.state is null or holder.state = 'running';

        -- The weakest lock that keeps a claim off.
        if holder.state = 'ready' then
            select j.id = taken.job_id into is_locked from "evenkeel"._ready j where j.ctid = holder.place for key share;
        else
            select j.id = taken.job_id into is_locked from "evenkeel"._scheduled j where j.ctid = holder.place for key share;
        end if;
        exit when is_locked;
    end loop;

    if holds then
        id := taken.job_id;
        ready_queue := case when holder.state = 'ready' then holder.queue end;
    else
        update "evenkeel"._unique u set job_id = job_id, held_until = held_until, check_at = coalesce(tick, clock_timestamp()) + lasts
        where u.key = key;
    end if;
end $$;


--
-- Name: _take_turns(evenkeel._claimer, bytea[], integer, boolean, text, bigint, text[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._take_turns(claimer evenkeel._claimer, streams bytea[], group_limit integer, has_groups boolean, INOUT next_key text, INOUT horizon bigint, among text[], want integer, OUT ids bigint[], OUT blocked integer, OUT is_contended boolean, OUT due_at timestamp with time zone, OUT debts evenkeel._debt[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
declare
    -- What was still wanted when the current round began, if it began in this claim.
    want_at_round int;
    turn record;
    turns int;
    share int;
    started record;
    jobs int;
begin
    blocked := 0;
    while want > 0 loop
        if next_key = '' then
            exit when want = want_at_round;
            want_at_round := want;
            horizon := null;
        end if;

        turn := "evenkeel"._turns(claimer.queue_id, streams, group_limit, has_groups, next_key, horizon, among, want);
        blocked := blocked + turn.blocked;
        turns := cardinality(turn.group_keys);

        jobs := 0;
        if turns > 0 then
            is_contended := true;
            -- With the whole round in view and slots to spare, several rounds are taken at once.
            share := case when next_key = '' and 1 < any(turn.rooms) then want / turns else 1 end;
            started := "evenkeel"._start(claimer, streams, turn.group_keys, turn.heads, turn.rooms, share);
            ids := ids || started.ids;
            due_at := coalesce(due_at, started.due_at);
            jobs := coalesce(cardinality(started.ids), 0);
        end if;

        if turns = want then
            -- The round was cut short. No key lies between a key and that key followed by chr(1).
            next_key := turn.group_keys[turns] || chr(1);
        elsif next_key <> '' then
            next_key := '';
        else
            -- A whole round is done. Only groups that took their full share can have more.
            exit when turns = 0 or jobs < share or not share < any(turn.rooms);
            among := array(select g.key from unnest(turn.group_keys, turn.rooms) g(key, room) where g.room > share);
        end if;
        want := want - jobs;
    end loop;
end $$;


--
-- Name: _tend(bigint, text[], integer[], boolean); Type: PROCEDURE; Schema: evenkeel; Owner: -
--

CREATE PROCEDURE evenkeel._tend(IN worker_id bigint, IN queues text[], IN queue_ids integer[], IN may_rescue boolean, OUT rescued integer, OUT promoted integer, OUT ready_queue_ids integer[], OUT mixed_queue_ids integer[], OUT cancelled_ids bigint[], OUT cancelled_claims bigint[], OUT next_due_seconds double precision, OUT next_tick_seconds double precision)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    dead_ids bigint[];
    next_deadline_seconds float8;
begin
    commit;
    set transaction isolation level read committed;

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
        commit and chain;

        dead_ids := array(select w.id from "evenkeel"._worker w where w.dead);
        if cardinality(dead_ids) > 0 then
            rescued := "evenkeel"._rescue_workers(dead_ids);
        end if;
        rescued := rescued + "evenkeel"._rescue_fetched(queue_ids);
        commit and chain;
    end if;

    next_deadline_seconds := "evenkeel"._expire_overdue();
    commit and chain;

    promoted := "evenkeel"._promote(queues);
    commit and chain;

    select * into ready_queue_ids, mixed_queue_ids, cancelled_ids, cancelled_claims, next_due_seconds
    from "evenkeel"._look(worker_id, queues);
    next_due_seconds := least(next_due_seconds, next_deadline_seconds);
    next_tick_seconds := "evenkeel"._next_tick();
    commit;
end $$;


--
-- Name: _tidy(integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._tidy(batch integer) RETURNS boolean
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

    perform "evenkeel"._forget_dry_lanes();

    delete from "evenkeel"._round r
    where r.ctid = any(array(
        select own.ctid from "evenkeel"._round own
        where own.worker_id is not null and not exists (select from "evenkeel"._worker w where w.id = own.worker_id)
        for update skip locked));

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
        array(select q.name from "evenkeel"._queue q where $1 = any(q.tiers) order by q.name)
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
-- Name: _to_ms(interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._to_ms(span interval) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT
    AS $$
    select greatest(extract(epoch from least(span, '100 years')) * 1000, 1)::bigint
$$;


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
-- Name: _turns(integer, bytea[], integer, boolean, text, bigint, text[], integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._turns(queue_id integer, streams bytea[], group_limit integer, has_groups boolean, next_key text, horizon bigint, among text[], want integer, OUT group_keys text[], OUT rooms integer[], OUT heads tid[], OUT blocked integer) RETURNS record
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    most int;
    seen int;
    seen_keys text[];
    seen_heads tid[];
    seen_rooms int[];
    newest bigint;
begin
    group_keys := '{}';
    blocked := 0;
    loop
        -- Looking further ahead after each blocked group keeps the number of passes small.
        most := want - cardinality(group_keys) + blocked;
        if among is null then
            select * into seen_keys, seen_heads, newest from "evenkeel"._sweep(streams, next_key, most);
        else
            select * into seen_keys, seen_heads from "evenkeel"._visit(streams, next_key, most, among);
        end if;
        exit when seen_keys is null;
        seen_rooms := "evenkeel"._rooms(queue_id, seen_keys, group_limit, has_groups);
        if blocked = 0 and (0 >= any(seen_rooms) or newest > horizon) is not true then
            group_keys := seen_keys;
            rooms := seen_rooms;
            heads := seen_heads;
            return;
        end if;

        seen := cardinality(seen_keys);
        next_key := seen_keys[seen] || chr(1);
        if 0 >= any(seen_rooms) or newest > horizon then
            select array_agg(g.key), array_agg(g.room), array_agg(g.head) into seen_keys, seen_rooms, seen_heads
            from unnest(seen_keys, seen_rooms, seen_heads) g(key, room, head)
            where case
                when g.room <= 0 then false
                when newest > horizon then
                    (select j.id <= horizon from "evenkeel"._ready j where j.ctid = g.head)
                    or "evenkeel"._predates(streams, g.key, horizon)
                else true
            end;
            blocked := blocked + seen - coalesce(cardinality(seen_keys), 0);
        end if;

        group_keys := (group_keys || seen_keys)[:want];
        rooms := (rooms || seen_rooms)[:want];
        heads := (heads || seen_heads)[:want];
        exit when seen < most or cardinality(group_keys) = want;
    end loop;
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
-- Name: _visit(bytea[], text, integer, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._visit(streams bytea[], next_key text, most integer, among text[]) RETURNS TABLE(group_keys text[], heads tid[])
    LANGUAGE sql STABLE
    AS $$
    select array_agg(g.group_key), array_agg(g.head)
    from (
        select distinct on (first.group_key) first.*
        from unnest(among) named(key), unnest(streams) s(stream), lateral (
            select j.group_key, j.priority, j.id, j.ctid as head from "evenkeel"._ready j
            where j.lane = "evenkeel"._lane(s.stream, named.key)
            order by j.priority desc, j.id limit 1
        ) first
        where named.key collate "C" >= next_key
        order by first.group_key, first.priority desc, first.id limit most
    ) g
$$;


--
-- Name: _wake(integer, bytea[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._wake(queue_id integer, streams bytea[]) RETURNS text[]
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    group_keys text[];
begin
    with woken as (
        update "evenkeel"._parked p set wake_at = '-infinity'
        where p.ctid = any(array(
            select due.ctid from unnest(streams) s(stream), lateral (
                select p.ctid from "evenkeel"._parked p
                where p.queue_id = queue_id and p.stream = s.stream and p.wake_at > '-infinity' and p.wake_at <= now
                order by p.wake_at limit 2000
            ) due))
        returning p.group_key
    )
    select array_agg(woken.group_key) into group_keys from woken;
    return group_keys;
end $$;


--
-- Name: _with_deadline_of(jsonb, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel._with_deadline_of(options jsonb, other jsonb) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
    select jsonb_strip_nulls(options || jsonb_build_object('deadline', other -> 'deadline', 'deadline_ms', other -> 'deadline_ms'))
$$;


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
    perform "evenkeel"._refuse('assign a tier', fault);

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
    perform "evenkeel"._announce(q.name, case when cardinality(changed) = 1 then changed[1] end)
    from unnest(told) q(name) where changed is not null;
end $$;


--
-- Name: complete(bigint, bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.complete(id bigint, claim bigint, output jsonb DEFAULT NULL::jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    fault text := case when output is not null then "evenkeel"._json_fault('output', output, output::text, 1048576) end;
begin
    perform "evenkeel"._refuse('complete', "evenkeel"._claim_fault(id, claim));
    if fault is not null then
        output := jsonb_build_object('omitted', fault);
    end if;
    return "evenkeel"._finish_fetched(id, claim, 'succeeded', nullif(output, 'null')::text, null);
end $$;


--
-- Name: enqueue(text, jsonb, text, text, integer, timestamp with time zone, integer, interval, timestamp with time zone, text, text, text, interval, interval, interval, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.enqueue(kind text, payload jsonb, queue text, group_key text, priority integer DEFAULT 0, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, timeout interval DEFAULT NULL::interval, deadline timestamp with time zone DEFAULT NULL::timestamp with time zone, sequence_key text DEFAULT NULL::text, unique_key text DEFAULT NULL::text, unique_until text DEFAULT NULL::text, unique_for interval DEFAULT NULL::interval, debounce interval DEFAULT NULL::interval, max_wait interval DEFAULT NULL::interval, notify boolean DEFAULT true) RETURNS bigint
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
    if num_nonnulls(max_attempts, timeout, sequence_key, deadline, unique_key, unique_until, unique_for, debounce, max_wait) > 0 then
        fault := coalesce(
            fault,
            "evenkeel"._key_fault('sequence', sequence_key),
            "evenkeel"._unique_fault(unique_key, unique_until, unique_for, debounce, max_wait),
            case
                when max_attempts not between 1 and 1000000 then
                    format('max_attempts is %s, and must be from 1 to 1000000', max_attempts)
                when timeout < interval '1 millisecond' then
                    'the timeout must be at least 1 ms'
                when deadline >= '10000-01-01 00:00+00' then
                    'the deadline is after the year 9999'
            end);
        options := case when fault is null then array[jsonb_strip_nulls(jsonb_build_object(
            'max_attempts', max_attempts,
            'timeout_ms', "evenkeel"._to_ms(timeout),
            'sequence_key', sequence_key,
            'deadline', case when deadline < 'epoch' then 'epoch' else deadline end,
            'unique_key', unique_key,
            'unique_until', unique_until,
            'unique_for_ms', "evenkeel"._to_ms(unique_for),
            'debounce_ms', "evenkeel"._to_ms(debounce),
            'max_wait_ms', "evenkeel"._to_ms(max_wait)
        ))] end;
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
        return query select * from "evenkeel"._hindrances(
            id, "evenkeel"._queue_row(job.queue), job.kind, job.group_key, job.options,
            case when job.state = 'scheduled' then job.run_at end, now);
        if not found then
            return query
            with serving as materialized (
                select w.id, w.slots from "evenkeel"._worker w
                where "evenkeel"._stream(job.queue, job.kind) = any(w.streams) and "evenkeel"._holds_lease(w, now)
            )
            select 'awaiting_slot', jsonb_build_object('workers', count(*), 'slots', sum(w.slots), 'running', (
                select count(*) from "evenkeel"._running r where r.worker_id = any(array(select w.id from serving w))))
            from serving w;
        end if;
    end if;
end $$;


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
    perform "evenkeel"._refuse('extend', coalesce("evenkeel"._claim_fault(id, claim), "evenkeel"._lease_fault(lease)));
    perform "evenkeel"._commit_durably();
    update "evenkeel"._running r
    set expires_at = greatest(r.expires_at, clock_timestamp() + make_interval(secs => "evenkeel"._capped_seconds(lease)))
    where r.id = any(array[id]) and r.claim = claim and r.worker_id is null
    returning case when r.cancelling then 'cancelled' else 'held' end into standing;
    return coalesce(standing, 'stale');
end $$;


--
-- Name: fail(bigint, bigint, text, interval); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.fail(id bigint, claim bigint, error text, retry_after interval DEFAULT NULL::interval) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._refuse('fail', coalesce(
        "evenkeel"._claim_fault(id, claim), case when error is null then 'the error is null: say what went wrong' end));
    return "evenkeel"._finish_fetched(id, claim, 'failed', "evenkeel"._error_text(error), "evenkeel"._capped_seconds(retry_after));
end $$;


--
-- Name: fetch(text, integer, interval, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel."fetch"(queue text, jobs integer DEFAULT 1, lease interval DEFAULT '00:15:00'::interval, kinds text[] DEFAULT NULL::text[]) RETURNS TABLE(status text, id bigint, claim bigint, kind text, group_key text, attempt integer, max_attempts integer, payload json)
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
    perform "evenkeel"._refuse('fetch', coalesce(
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
    answer := "evenkeel"._fetch(queue collate "default", kinds, null, 20, jobs, "evenkeel"._capped_seconds(lease));
    if answer.ids is null then
        status := answer.status;
        return next;
        return;
    end if;

    return query
    select 'job', r.id, r.claim, r.kind collate "default", nullif(r.group_key, '') collate "default",
        r.attempt, r.attempts_allowed, r.payload
    from "evenkeel"._running r where r.id = any(answer.ids) order by r.priority desc, r.id;
end $$;


--
-- Name: give_up(bigint, bigint, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.give_up(id bigint, claim bigint, error text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._refuse('give up', coalesce(
        "evenkeel"._claim_fault(id, claim), case when error is null then 'the error is null: say what went wrong' end));
    return "evenkeel"._finish_fetched(id, claim, 'gave_up', "evenkeel"._error_text(error), null);
end $$;


--
-- Name: groups(text, text, text, integer); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.groups(queue text, prefix text DEFAULT ''::text, after text DEFAULT NULL::text, page_size integer DEFAULT 100) RETURNS SETOF evenkeel._group_info
    LANGUAGE plpgsql STABLE
    AS $$
begin
    if queue is null then
        raise invalid_parameter_value using message = 'cannot list groups: the queue is null';
    elsif page_size is null or page_size not between 1 and 1000 then
        raise invalid_parameter_value using message = format(
            'a page holds 1 to 1000 groups, not %s', coalesce(page_size::text, 'null'));
    end if;
    return query select * from "evenkeel"._group_infos(
        queue, "evenkeel"._group_keys(queue collate "default", coalesce(prefix, ''), after, page_size));
end $$;


--
-- Name: lock_class(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.lock_class() RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    select '"evenkeel"._queue'::regclass::oid::int
$$;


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
    perform "evenkeel"._refuse('publish', fault);
    return array(
        select j.id from "evenkeel"._fan_out(topic collate "default", group_key, json_text, run_at, options, notify is not false) j);
end $$;


--
-- Name: purge(); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.purge() RETURNS TABLE(jobs integer, has_more boolean)
    LANGUAGE plpgsql
    AS $$
declare
    batch constant int := 2000;
begin
    jobs := "evenkeel"._purge_jobs(batch);
    has_more := greatest(jobs, "evenkeel"._purge_keys(batch), "evenkeel"._purge_rollups(batch)) = batch;
    -- A claim may wait for what this locks, so it comes last.
    has_more := "evenkeel"._tidy(batch) or has_more;
    return next;
end $$;


--
-- Name: set_progress(bigint, bigint, jsonb); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.set_progress(id bigint, claim bigint, progress jsonb) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._refuse('set progress', coalesce(
        "evenkeel"._claim_fault(id, claim), "evenkeel"._json_fault('progress', progress, progress::text, 65536)));
    return "evenkeel"._store_progress(id, claim, progress::text);
end $$;


--
-- Name: snooze(bigint, bigint, interval, boolean); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.snooze(id bigint, claim bigint, delay interval, whole_group boolean DEFAULT false) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
begin
    perform "evenkeel"._refuse('snooze', coalesce(
        "evenkeel"._claim_fault(id, claim), case when delay is null then 'the delay is null' end));
    return "evenkeel"._finish_fetched(
        id, claim, case when whole_group then 'snoozed_group' else 'snoozed' end, null, "evenkeel"._capped_seconds(delay));
end $$;


--
-- Name: subscribe(text, text, text, integer, text[]); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.subscribe(topic text, kind text, queue text, priority integer DEFAULT 0, aliases text[] DEFAULT '{}'::text[]) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '10s'
    AS $$
#variable_conflict use_variable
declare
    fault text := coalesce(
        "evenkeel"._name_fault('topic', topic), "evenkeel"._name_fault('kind', kind), "evenkeel"._name_fault('queue', queue),
        (select min("evenkeel"._name_fault('alias', a.name)) from unnest(aliases) a(name)),
        case when priority not between -32768 and 32767 then
            format('the priority is %s, and must be from -32768 to 32767', priority)
        end);
    old_queue text;
begin
    perform "evenkeel"._refuse('subscribe', fault);
    priority := coalesce(priority, 0);
    aliases := array(select unnest(aliases));

    -- Most starts of a worker change nothing, and need wait for nobody.
    if exists (
        select from "evenkeel"._subscription s
        where (s.topic, s.kind, s.aliases, s.queue, s.priority)
            = (topic collate "C", kind collate "C", aliases collate "C", queue collate "C", priority)
    ) then
        return;
    end if;

    -- Two names of one kind have no row in common to lock. Publishers only read, and pass this lock.
    lock table "evenkeel"._subscription in share row exclusive mode;
    for old_queue in
        delete from "evenkeel"._subscription s
        where s.topic = topic collate "C" and (s.aliases || s.kind) && (aliases || kind collate "C")
        returning s.queue
    loop
        if old_queue <> queue then
            raise warning 'the subscription of the kind % to the topic % moves from the queue % to %',
                to_json(kind), to_json(topic), to_json(old_queue), to_json(queue);
        end if;
    end loop;
    insert into "evenkeel"._subscription (topic, kind, aliases, queue, priority)
    values (topic, kind, aliases, queue, priority);
end $$;


--
-- Name: unsubscribe(text, text); Type: FUNCTION; Schema: evenkeel; Owner: -
--

CREATE FUNCTION evenkeel.unsubscribe(topic text, kind text) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '10s'
    AS $$
#variable_conflict use_variable
begin
    delete from "evenkeel"._subscription s where s.topic = topic collate "C" and s.kind = kind collate "C";
    return found;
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
    check_at timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _declarer; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._declarer (
    worker_id bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    schedules jsonb NOT NULL
);


--
-- Name: _failure; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._failure (
    job_id bigint NOT NULL,
    claim bigint NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    attempt integer NOT NULL,
    error text NOT NULL
);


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
    payload json NOT NULL,
    state evenkeel._final_state NOT NULL,
    output json
)
WITH (autovacuum_vacuum_scale_factor='0.05');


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
    payload json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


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
    payload json NOT NULL,
    cancelling boolean DEFAULT false NOT NULL,
    capped boolean DEFAULT false NOT NULL,
    completion_barred boolean
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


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
    payload json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


--
-- Name: _job; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel._job AS
 SELECT 'scheduled'::text AS stage,
    'scheduled'::text AS state,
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
    _scheduled.run_at,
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
    _finished.run_at,
    _finished.started_at,
    _finished.finished_at,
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
    on_dead_priority smallint
);


--
-- Name: _migration; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._migration (
    version integer NOT NULL,
    compatible_from integer NOT NULL,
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
-- Name: _parked; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._parked (
    lane bytea NOT NULL,
    queue_id integer NOT NULL,
    stream bytea NOT NULL,
    wake_at timestamp with time zone NOT NULL,
    group_key text NOT NULL COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);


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
-- Name: _rollup; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._rollup (
    queue text NOT NULL COLLATE pg_catalog."C",
    minute timestamp with time zone NOT NULL,
    started bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    waited_seconds double precision NOT NULL,
    longest_wait_seconds double precision NOT NULL
);


--
-- Name: _round; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._round (
    queue_id integer NOT NULL,
    kinds_hash bigint NOT NULL,
    next_key text NOT NULL COLLATE pg_catalog."C",
    horizon bigint NOT NULL,
    debts evenkeel._debt[],
    worker_id bigint
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);
ALTER TABLE ONLY evenkeel._round ALTER COLUMN debts SET STORAGE EXTERNAL;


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
-- Name: _subscription; Type: TABLE; Schema: evenkeel; Owner: -
--

CREATE TABLE evenkeel._subscription (
    topic text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    aliases text[] NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    priority smallint NOT NULL
);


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
-- Name: demand; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.demand AS
 SELECT n.name AS queue,
    d.jobs,
    d.is_exact
   FROM evenkeel._queue_names() n(name),
    LATERAL evenkeel._queue_demand(n.name) d(jobs, is_exact);


--
-- Name: failures; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.failures AS
 SELECT _failure.job_id,
    _failure.attempt,
    _failure.failed_at,
    _failure.error
   FROM evenkeel._failure;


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
    j.payload,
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
          WHERE (p.job_id = j.id)) AS progress
   FROM evenkeel._job j;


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
    info.declared_group_rate
   FROM evenkeel._queue_names() n(name),
    LATERAL evenkeel._queue_info(n.name) info(scheduled, ready, running, succeeded, dead, cancelled, oldest_wait_seconds, demand, groups_at_limit, lower_bounds, is_paused, throttled_until, workers, unserved_kinds, concurrency, concurrency_source, declared_concurrency, rate, rate_source, declared_rate, group_concurrency, group_concurrency_source, declared_group_concurrency, group_rate, group_rate_source, declared_group_rate);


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
-- Name: subscriptions; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.subscriptions AS
 SELECT _subscription.topic,
    _subscription.kind,
    _subscription.aliases,
    _subscription.queue,
    _subscription.priority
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
    l.declared_weight
   FROM evenkeel._queue q,
    LATERAL unnest(q.tiers[2:]) t(tier),
    LATERAL evenkeel._limits_of(q.id, false, t.tier, NULL::text) l(concurrency, concurrency_source, declared_concurrency, rate, rate_source, declared_rate, weight, weight_source, declared_weight);


--
-- Name: tiers; Type: VIEW; Schema: evenkeel; Owner: -
--

CREATE VIEW evenkeel.tiers AS
 SELECT (n.name COLLATE "C") AS name,
    info.members,
    info.lower_bounds,
    info.queues
   FROM evenkeel._tier_names() n(name),
    LATERAL evenkeel._tier_info(n.name) info(members, lower_bounds, queues);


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
    ( SELECT jsonb_object_agg(q.name, ARRAY( SELECT k.kind
                   FROM UNNEST(w.stream_queue_ids, w.kinds) k(queue_id, kind)
                  WHERE (k.queue_id = q.id)
                  ORDER BY (k.kind COLLATE "C"))) AS jsonb_object_agg
           FROM evenkeel._queue q
          WHERE (q.id = ANY (w.queue_ids))) AS kinds
   FROM (evenkeel._worker w
     LEFT JOIN ( SELECT r_1.worker_id,
            count(*) AS jobs
           FROM evenkeel._running r_1
          GROUP BY r_1.worker_id) r ON ((r.worker_id = w.id)));


--
-- Data for Name: _bucket; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._bucket (queue_id, group_key, spent, spent_at, refilled_at, check_at) VALUES
	(1, 'throttled', 1, '2026-12-26 07:19:40.821491+00', '2026-12-26 08:19:40.821491+00', '2026-12-26 08:19:40.821491+00'),
	(1, 'birch', 1, '2026-12-26 07:19:41.003741+00', '2026-12-26 07:19:41.006241+00', '2026-12-26 07:19:41.006241+00'),
	(1, '', 3, '2026-12-26 07:19:41.008386+00', '2026-12-26 07:19:41.011719+00', '2026-12-26 07:19:41.011719+00');


--
-- Data for Name: _census; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._census (queue, taken_at, figures) VALUES
	('main', '2026-12-26 07:19:40.873912+00', '{"name":"main","scheduled":0,"ready":6,"running":0,"succeeded":0,"dead":0,"cancelled":0,"oldest_wait_seconds":0.081395,"demand":6,"groups_at_limit":0,"lower_bounds":[],"is_paused":false,"throttled_until":null,"workers":1,"unserved_kinds":[],"concurrency":40,"concurrency_source":"queue","declared_concurrency":50,"rate":{"burst": 90, "claims": 900, "period_seconds": 1},"rate_source":"queue","declared_rate":{"burst": 100, "claims": 1000, "period_seconds": 1},"group_concurrency":3,"group_concurrency_source":"queue","declared_group_concurrency":2,"group_rate":{"burst": 40, "claims": 400, "period_seconds": 1},"group_rate_source":"queue","declared_group_rate":{"burst": 50, "claims": 500, "period_seconds": 1}}');


--
-- Data for Name: _completion; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._completion (job_id, claim, output) VALUES
	(10, 5, NULL);


--
-- Data for Name: _deadline; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._deadline (job_id, check_at) VALUES
	(14, '2125-07-20 07:19:41.030308+00');


--
-- Data for Name: _declarer; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._declarer (worker_id, since, schedules) VALUES
	(1647473202420642, '2026-12-26 07:19:40.965987+00', '[{"cron": null, "kind": "task", "name": "declared", "queue": "main", "options": null, "overlap": "allow", "payload": "\"daily\"", "every_ms": 86400000, "priority": null, "group_key": "", "time_zone": null, "missed_ticks": "latest", "delay_seconds": null}]');


--
-- Data for Name: _failure; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._failure (job_id, claim, failed_at, attempt, error) VALUES
	(3, 1, '2026-12-26 07:19:40.897247+00', 1, 'timed out'),
	(6, 1, '2026-12-26 07:19:40.897247+00', 1, 'no such account'),
	(2, 1, '2026-12-26 07:19:40.892255+00', 1, 'no such account');


--
-- Data for Name: _finished; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._finished (started_at, finished_at, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload, state, output) VALUES
	('2026-12-26 07:19:40.820813+00', '2026-12-26 07:19:40.857207+00', 1, '2026-12-26 07:19:40.744562+00', '2026-12-26 07:19:40.744562+00', 1, 0, 0, 'main', 'task', 'throttled', NULL, '"succeeded"', 'succeeded', '"it''s \"über\" \\ 🎉"'),
	('2026-12-26 07:19:40.826743+00', '2026-12-26 07:19:40.897247+00', 6, '2026-12-26 07:19:40.744562+00', '2026-12-26 07:19:40.744562+00', 1, 0, 0, 'main', 'task', '', '{"sequence_key": "held"}', '"holds its sequence"', 'dead', NULL),
	('2026-12-26 07:19:40.820813+00', '2026-12-26 07:19:40.892255+00', 2, '2026-12-26 07:19:40.744562+00', '2026-12-26 07:19:40.744562+00', 1, 0, 0, 'main', 'task', '', NULL, '"dead"', 'dead', NULL),
	(NULL, '2026-12-26 07:19:41.058909+00', 22, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', '', NULL, '"cancelled"', 'cancelled', NULL);


--
-- Data for Name: _kind; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._kind (queue, kind, max_attempts, hold_sequence, at_most_once, on_dead_queue, on_dead_kind, on_dead_priority) VALUES
	('main', 'charge', 1, false, true, NULL, NULL, NULL),
	('main', 'task', 20, true, false, 'aftermath', 'cleanup', 0);


--
-- Data for Name: _limit; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._limit (queue_id, scope, name, declared, concurrency, rate, weight, paused) VALUES
	(1, 'queue', '', false, 40, '(900,1,90)', NULL, NULL),
	(1, 'groups', '', false, 3, '(400,1,40)', NULL, NULL),
	(1, 'tier', 'free', false, 1, NULL, NULL, NULL),
	(1, 'group', 'acme', false, 7, NULL, 4, NULL),
	(1, 'group', 'throttled', false, NULL, '(1,3600,1)', NULL, NULL),
	(1, 'group', 'stopped', false, 0, NULL, NULL, NULL),
	(2, 'queue', '', false, NULL, NULL, NULL, true),
	(1, 'queue', '', true, 50, '(1000,1,100)', NULL, NULL),
	(1, 'groups', '', true, 2, '(500,1,50)', NULL, NULL),
	(1, 'tier', 'pro', true, 5, '(800,1,80)', 3, NULL),
	(1, 'group', 'paused', false, NULL, NULL, NULL, true);


--
-- Data for Name: _migration; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._migration (version, compatible_from, applied_at) VALUES
	(1, 1, '2026-12-26 07:19:40.607737+00');


--
-- Data for Name: _note; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._note (queue, news, sequence, group_keys, told) VALUES
	('main', 'joined_sequence', '\x38efc6a532c718007f43cd8243a894071d8a2b45022e56076c6a99c457d92d9b', NULL, NULL),
	('main', 'joined_sequence', '\xb3622c5aa01ae851694dc51f68f22f24e44994ffb0f9186097cb690ce8185082', NULL, NULL);


--
-- Data for Name: _parked; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._parked (lane, queue_id, stream, wake_at, group_key) VALUES
	('\xa054f8fbb3f33aca736e6f6f7a6564', 1, '\xa054f8fbb3f33aca', '2026-12-27 07:19:40.87083+00', 'snoozed'),
	('\xa054f8fbb3f33aca706175736564', 1, '\xa054f8fbb3f33aca', 'infinity', 'paused');


--
-- Data for Name: _progress; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._progress (job_id, claim, progress) VALUES
	(1, 1, '50'),
	(5, 1, '50'),
	(2, 1, '50'),
	(4, 1, '50'),
	(3, 1, '50'),
	(6, 1, '50'),
	(9, 5, '50'),
	(10, 5, '100'),
	(27, 6, '6'),
	(28, 7, '7'),
	(29, 8, '8');


--
-- Data for Name: _queue; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._queue (id, name, keep_succeeded, keep_dead, keep_cancelled, paused, concurrency, rate, tiers, tier_concurrencies, tier_rates, tier_weights, has_groups, has_controls, all_capped) OVERRIDING SYSTEM VALUE VALUES
	(2, 'mail', NULL, NULL, NULL, true, NULL, NULL, '{""}', '{2147483647}', '{NULL}', '{1}', false, false, false),
	(1, 'main', '168:00:00', '2160:00:00', '00:05:00', false, 40, '(900,1,90)', '{"",free,pro}', '{3,1,5}', '{"(400,1,40)","(400,1,40)","(800,1,80)"}', '{1,1,3}', true, true, true),
	(3, 'pulled', NULL, NULL, NULL, false, NULL, NULL, '{""}', '{2147483647}', '{NULL}', '{1}', false, false, false);


--
-- Data for Name: _ready; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._ready (lane, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload) VALUES
	('\xa054f8fbb3f33aca736e6f6f7a6564', 5, '2026-12-26 07:19:40.744562+00', '2026-12-26 07:19:40.871916+00', 0, 0, 0, 'main', 'task', 'snoozed', NULL, '"snoozed its group"'),
	('\xdde5aa78d81db4cd', 7, '2026-12-26 07:19:40.900572+00', '2026-12-26 07:19:40.900572+00', 0, 0, 0, 'aftermath', 'cleanup', '', '{"dead_job": {"id": 6, "error": "no such account"}}', '"holds its sequence"'),
	('\xdde5aa78d81db4cd', 8, '2026-12-26 07:19:40.902135+00', '2026-12-26 07:19:40.902135+00', 0, 0, 0, 'aftermath', 'cleanup', '', '{"dead_job": {"id": 2, "error": "no such account"}}', '"dead"'),
	('\xa054f8fbb3f33aca61636d65', 12, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 7, 'main', 'task', 'acme', '{"timeout_ms": 60000, "max_attempts": 3}', '"ready"'),
	('\xa054f8fbb3f33aca', 14, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', '', '{"deadline": "2125-07-20T07:19:41.030308+00:00"}', '"with a deadline"'),
	('\xa054f8fbb3f33aca', 15, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', '', '{"sequence_key": "steps"}', '"first"'),
	('\xa054f8fbb3f33ac8', 16, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 9, 'main', 'task', '', '{"sequence_key": "steps"}', '"second"'),
	('\xa054f8fbb3f33ac8', 17, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', '', '{"sequence_key": "held"}', '"held up"'),
	('\xa054f8fbb3f33aca6269726368', 18, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', 'birch', NULL, '"at its limit"'),
	('\xa054f8fbb3f33aca7468726f74746c6564', 20, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', 'throttled', NULL, '"throttled"'),
	('\xa054f8fbb3f33aca73746f70706564', 21, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', 'stopped', NULL, '"stopped"'),
	('\xa054f8fbb3f33aca61636d65', 23, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', 'acme', '{"unique_key": "a", "unique_until": "finished"}', '"unique"'),
	('\xa054f8fbb3f33aca', 24, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', '', '{"unique_key": "b", "unique_for_ms": 86400000}', '"once a day"'),
	('\xa054f8fbb3f33acb706175736564', 19, '2026-12-26 07:19:41.030308+00', '2026-12-26 07:19:41.030308+00', 0, 0, 0, 'main', 'task', 'paused', NULL, '"parked"'),
	('\x2ccb097049ab362c', 26, '2026-12-26 07:19:41.065642+00', '2026-12-26 07:19:41.065642+00', 0, 0, 0, 'mail', 'welcome', '', NULL, '"published"');


--
-- Data for Name: _rollup; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._rollup (queue, minute, started, succeeded, failed, waited_seconds, longest_wait_seconds) VALUES
	('main', '2026-12-26 07:19:00+00', 9, 1, 3, 0.668919, 0.082181);


--
-- Data for Name: _round; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._round (queue_id, kinds_hash, next_key, horizon, debts, worker_id) VALUES
	(3, 979974244851230194, '', 29, NULL, NULL);


--
-- Data for Name: _running; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._running (claim, started_at, worker_id, call_number, expires_at, queue_id, attempts_allowed, id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload, cancelling, capped, completion_barred) VALUES
	(5, '2026-12-26 07:19:41.003165+00', 1647473202420642, 1, NULL, 1, 20, 9, '2026-12-26 07:19:40.939527+00', '2026-12-26 07:19:40.939527+00', 1, 0, 0, 'main', 'task', 'birch', NULL, '"lost"', false, true, NULL),
	(5, '2026-12-26 07:19:41.003165+00', 1647473202420642, 1, NULL, 1, 20, 10, '2026-12-26 07:19:40.939527+00', '2026-12-26 07:19:40.939527+00', 1, 0, 0, 'main', 'task', '', NULL, '"completed"', false, true, NULL),
	(5, '2026-12-26 07:19:41.005874+00', 1647473202420642, 1, NULL, 1, 1, 11, '2026-12-26 07:19:40.939527+00', '2026-12-26 07:19:40.939527+00', 1, 0, 0, 'main', 'charge', '', NULL, '"at most once"', false, true, NULL),
	(6, '2026-12-26 07:19:41.078186+00', NULL, NULL, '2026-12-27 07:19:41.078186+00', 3, 20, 27, '2026-12-26 07:19:41.067823+00', '2026-12-26 07:19:41.067823+00', 1, 0, 0, 'pulled', 'pulled', '', NULL, '"fetched"', false, false, NULL),
	(7, '2026-12-26 07:19:41.095466+00', NULL, NULL, '2026-12-26 07:22:41.095466+00', 3, 20, 28, '2026-12-26 07:19:41.084404+00', '2026-12-26 07:19:41.084404+00', 1, 0, 0, 'pulled', 'pulled', '', NULL, '"lapsed"', false, false, NULL),
	(8, '2026-12-26 07:19:41.112781+00', NULL, NULL, '2026-12-26 07:22:41.112781+00', 3, 20, 29, '2026-12-26 07:19:41.100586+00', '2026-12-26 07:19:41.100586+00', 1, 0, 0, 'pulled', 'pulled', '', NULL, '"stopping"', true, false, NULL);


--
-- Data for Name: _schedule; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._schedule (group_key, name, declared, declared_by, cron, time_zone, every_ms, missed_ticks, overlap, queue, kind, priority, delay_seconds, options, payload, settled_until, due_at, last_tick, last_job_id, error) VALUES
	('', 'often', false, NULL, NULL, NULL, 480000, 'latest', 'skip', 'main', 'task', 0, NULL, NULL, '"tick"', '2026-12-26 07:19:40.726189+00', '2026-12-26 07:27:40.726189+00', NULL, NULL, NULL),
	('acme', 'yearly', false, NULL, '0 9 1 1 *', 'Europe/Berlin', NULL, 'all', 'allow', 'main', 'task', 2, NULL, NULL, '"new year"', '2026-12-26 07:19:40.742064+00', '2027-01-01 08:00:00+00', NULL, NULL, NULL),
	('', 'declared', true, '{1647473202420642}', NULL, NULL, 86400000, 'latest', 'allow', 'main', 'task', 0, NULL, NULL, '"daily"', '2026-12-26 07:19:40.783984+00', '2026-12-27 07:19:40.783984+00', NULL, NULL, NULL);


--
-- Data for Name: _scheduled; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._scheduled (id, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, options, payload) VALUES
	(3, '2026-12-26 07:19:40.744562+00', '2026-12-27 07:19:40.897247+00', 1, 0, 0, 'main', 'task', '', NULL, '"retried"'),
	(4, '2026-12-26 07:19:40.744562+00', '2026-12-27 07:19:40.892255+00', 0, 0, 0, 'main', 'task', '', NULL, '"snoozed"'),
	(13, '2026-12-26 07:19:41.030308+00', '2026-12-27 07:19:41.030308+00', 0, 0, 0, 'main', 'task', 'acme', NULL, '"scheduled"'),
	(25, '2026-12-26 07:19:41.030308+00', '2026-12-27 07:19:41.030308+00', 0, 0, 0, 'main', 'task', '', '{"unique_key": "c", "debounce_ms": 86400000, "max_wait_ms": 172800000}', '"debounced"');


--
-- Data for Name: _sequence; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._sequence (sequence, waiting, job_id) VALUES
	('\x38efc6a532c718007f43cd8243a894071d8a2b45022e56076c6a99c457d92d9b', false, 6),
	('\xb3622c5aa01ae851694dc51f68f22f24e44994ffb0f9186097cb690ce8185082', true, 15),
	('\xb3622c5aa01ae851694dc51f68f22f24e44994ffb0f9186097cb690ce8185082', true, 16),
	('\x38efc6a532c718007f43cd8243a894071d8a2b45022e56076c6a99c457d92d9b', true, 17);


--
-- Data for Name: _snooze; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._snooze (queue_id, group_key, until) VALUES
	(1, 'snoozed', '2026-12-27 07:19:40.87083+00');


--
-- Data for Name: _subscription; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._subscription (topic, kind, aliases, queue, priority) VALUES
	('signed_up', 'welcome', '{}', 'mail', 0);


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
	('\x7461736b000062', 24, 'time', '2026-12-27 07:19:41.033972+00'),
	('\x7461736b000063', 25, 'started', '2026-12-27 07:19:41.03485+00'),
	('\x7461736b0061636d650061', 23, 'finished', '2026-12-27 07:19:41.034897+00');


--
-- Data for Name: _worker; Type: TABLE DATA; Schema: evenkeel; Owner: -
--

INSERT INTO evenkeel._worker (id, name, slots, queue_ids, kinds, streams, stream_queue_ids, at_most_once_kinds, lease, started_at, expires_at, dead, abandoned_call) VALUES
	(1647473202420642, 'old', 3, '{1}', '{task,charge}', '{"\\xa054f8fbb3f33aca","\\xc67e47438d3136b6"}', '{1,1}', '{charge}', '00:00:30', '2026-12-26 07:19:40.957509+00', '2026-12-26 07:20:10.957467+00', false, 0);


--
-- Name: _claim_token; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._claim_token', 8, true);


--
-- Name: _job_id; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._job_id', 29, true);


--
-- Name: _queue_id_seq; Type: SEQUENCE SET; Schema: evenkeel; Owner: -
--

SELECT pg_catalog.setval('evenkeel._queue_id_seq', 3, true);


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
-- Name: _declarer _declarer_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._declarer
    ADD CONSTRAINT _declarer_pkey PRIMARY KEY (worker_id);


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
-- Name: _kind _kind_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._kind
    ADD CONSTRAINT _kind_pkey PRIMARY KEY (queue, kind);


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
-- Name: _parked _parked_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._parked
    ADD CONSTRAINT _parked_pkey PRIMARY KEY (lane);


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
    ADD CONSTRAINT _round_pkey PRIMARY KEY (queue_id, kinds_hash);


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
-- Name: _subscription _subscription_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._subscription
    ADD CONSTRAINT _subscription_pkey PRIMARY KEY (topic, kind);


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
-- Name: _worker _worker_pkey; Type: CONSTRAINT; Schema: evenkeel; Owner: -
--

ALTER TABLE ONLY evenkeel._worker
    ADD CONSTRAINT _worker_pkey PRIMARY KEY (id);


--
-- Name: _bucket_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _bucket_by_time ON evenkeel._bucket USING btree (check_at);


--
-- Name: _deadline_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _deadline_by_time ON evenkeel._deadline USING btree (check_at);


--
-- Name: _finished_by_age; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _finished_by_age ON evenkeel._finished USING btree (queue, state, finished_at);


--
-- Name: _finished_unsuccessful; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _finished_unsuccessful ON evenkeel._finished USING btree (id) WHERE (state <> 'succeeded'::evenkeel._final_state);


--
-- Name: _limit_controls; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _limit_controls ON evenkeel._limit USING btree (queue_id, paused) WHERE ((scope <> 'queue'::evenkeel._scope) AND ((scope = 'tier'::evenkeel._scope) OR (rate IS NOT NULL) OR (weight IS NOT NULL) OR paused));


--
-- Name: _note_by_queue; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _note_by_queue ON evenkeel._note USING btree (queue, news);


--
-- Name: _parked_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _parked_by_time ON evenkeel._parked USING btree (queue_id, stream, wake_at, group_key);


--
-- Name: _ready_in_turn; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _ready_in_turn ON evenkeel._ready USING btree (lane, priority DESC, id);


--
-- Name: _rollup_by_age; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _rollup_by_age ON evenkeel._rollup USING btree (minute);


--
-- Name: _running_by_group; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _running_by_group ON evenkeel._running USING btree (group_key, queue_id);


--
-- Name: _running_by_queue; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _running_by_queue ON evenkeel._running USING btree (queue_id, expires_at) WHERE ((expires_at IS NOT NULL) OR capped);


--
-- Name: _running_cancelling; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _running_cancelling ON evenkeel._running USING btree (worker_id) WHERE cancelling;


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
-- Name: _scheduled_by_time; Type: INDEX; Schema: evenkeel; Owner: -
--

CREATE INDEX _scheduled_by_time ON evenkeel._scheduled USING btree (queue, run_at);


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
-- Name: TABLE _migration; Type: ACL; Schema: evenkeel; Owner: -
--

GRANT SELECT ON TABLE evenkeel._migration TO PUBLIC;


--
-- PostgreSQL database dump complete
--


