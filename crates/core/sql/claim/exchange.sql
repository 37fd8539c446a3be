-- The call by which a worker gets jobs, and the reply that it reads.

-- A worker's one round trip: it reports the jobs that have ended, and claims new ones.
--
-- This is a procedure so that it can choose its isolation level and commit between steps: reports hold
-- no row while they wait for the queue's lock, and the lock is free before the reply is sent.
create or replace procedure evenkeel._exchange(
    worker_id bigint, call_number bigint,
    ended_ids bigint[], ended_claims bigint[], endings text[], details text[], delays float8[], seconds float8[], sharers int[],
    announced_queues text[], queue_id int, served_kinds text[], served_attempts int[], want int, spare int, group_slots int, batches text,
    out recorded int, out remarks text, out status text, out claim bigint, out due_seconds float8, out jobs text
)
language plpgsql as $$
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
            perform evenkeel._record_snoozes(ended_ids, ended_claims, endings, details, delays);
            commit and chain;
        end if;
        unused := set_config('synchronous_commit', 'off', true);
        reported := evenkeel._record_reports(ended_ids, ended_claims, endings, details, delays, seconds, sharers);
        recorded := reported.recorded;
        if recorded < cardinality(ended_ids) or reported.faults is not null or 'succeeded' <> any(endings) then
            remarks := json_strip_nulls(json_build_object('postponed', reported.postponed, 'faults', array_remove(reported.faults, null),
                'final_states', evenkeel._read_final_states(ended_ids, ended_claims, endings)));
        end if;
        if cardinality(announced_queues) > 0 then
            perform evenkeel._announce(q.name) from unnest(announced_queues) q(name);
        end if;
        commit and chain;
    end if;

    if want > 0 then
        unused := set_config('synchronous_commit', 'off', true);
        taken := evenkeel._claim_jobs(
            queue_id, served_kinds, hashtextextended(served_kinds::text, 0), served_attempts, want, spare, worker_id, call_number, null, group_slots,
            batches::jsonb);
        -- Room that the reports have freed, and that this worker may not use, is for another.
        if taken.is_denied and coalesce(cardinality(taken.ids), 0) < recorded then
            perform evenkeel._announce(q.name) from evenkeel._queue q where q.id = queue_id;
        end if;
        commit and chain;

        status := taken.status;
        claim := taken.claim;
        due_at := taken.due_at;
        if taken.ids is not null then
            jobs := evenkeel._read_claimed_jobs(claim, taken.ids);
        end if;
    end if;

    -- No commit above waited for the disk, so nobody waits for it under the queue's lock. This one
    -- does, and covers them: no handler starts on a claim that a crash could forget. A commit waits
    -- only if it wrote something, and a row lock is the least that it can write.
    if jobs is not null or cardinality(ended_ids) > 0 then
        perform evenkeel._commit_durably() from evenkeel._worker w where w.id = worker_id for key share;
        if not found then
            jobs := null;
            status := 'unleased';
        end if;
    end if;
    commit;
    if jobs is not null and current_setting('statement_timeout') <> '0' then
        perform evenkeel._refuse_cut_wait(began_at);
    end if;
    due_seconds := date_part('epoch', due_at - clock_timestamp());
end $$;

-- What a claimer needs to know of its jobs, as JSON that claimed.rs reads, or null if none is left. Callers read this after they have
-- let go of the queue's lock. It is one value, because each column of a reply adds to the cost of every call. The JSON functions would
-- look up each value's type anew for each job.
create or replace function evenkeel._read_claimed_jobs(claim bigint, ids bigint[]) returns text
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
#variable_conflict use_variable
begin
    return (
        select '[[' || string_agg(concat_ws(',',
            r.id, to_json(r.kind), to_json(r.group_key), r.priority, r.attempt, r.attempts_allowed, coalesce(r.options::text, 'null'),
            date_part('epoch', r.started_at - r.run_at), evenkeel._epoch_micros(r.created_at),
            coalesce(evenkeel._payload_of(r.id, r.created_at, r.payload), 'null'), nullif(r.batch, r.id)), '], [') || ']]'
        from evenkeel._running r where r.id = any(ids) and r.claim = claim);
end $$;

-- Fails if `statement_timeout` has run out since the call began. Within a procedure that timeout also ends a commit's
-- wait for the synchronous standby, and PostgreSQL then goes on as if the standby had the commit.
create or replace function evenkeel._refuse_cut_wait(began_at timestamptz) returns void
language plpgsql as $$
begin
    if clock_timestamp() - began_at >= nullif(current_setting('statement_timeout'), '0')::interval then
        raise query_canceled using message = 'statement_timeout ran out, perhaps before the synchronous standby had this call';
    end if;
end $$;
