-- Undoes the claim of a job that lacks the keys which its Rust type gives it.

-- Returns to waiting the claimed jobs whose ending is 'put_back', with the keys and uses that their types give them, and returns
-- how many. They never started, so no attempt is used. A job that was cancelled meanwhile is left for _decide_outcomes.
-- Each of `keys` has a `group_key`, which may be null, and `options` to add. See enqueue/missing_keys.rs.
create or replace function evenkeel._put_back(ids bigint[], claims bigint[], endings text[], keys text[]) returns int
language plpgsql as $$
#variable_conflict use_variable
declare
    claimed record;
    job evenkeel._scheduled;
    jobs int := 0;
begin
    for claimed in
        with taken as (
            delete from evenkeel._running r
            using unnest(ids, claims, endings, keys) e(id, claim, ending, keys)
            where e.ending = 'put_back' and r.id = any(array[e.id]) and r.claim = e.claim and not r.cancelling
            returning r.queue_id, r.started_at, e.keys::jsonb, (
                r.id, r.created_at, r.run_at, r.attempt - 1, r.rescues, r.priority, r.queue, r.kind, r.group_key, r.options, r.payload
            )::evenkeel._scheduled as was
        )
        select * from taken
    loop
        job := claimed.was;
        job.group_key := coalesce(claimed.keys ->> 'group_key', job.group_key);
        job.options := nullif(coalesce(job.options, '{}') || (claimed.keys -> 'options'), '{}');
        if claimed.keys -> 'options' ? 'sequence_key' then
            job.run_at := coalesce(evenkeel._earlier_jobs_are_back_at(claimed.queue_id, job.group_key, job.id), job.run_at);
        end if;
        perform evenkeel._requeue_job(claimed.was, job, notify => true);

        if job.options ? 'unique_key' and (claimed.keys ->> 'group_key' is not null or claimed.keys -> 'options' ? 'unique_key') then
            perform evenkeel._move_key(claimed.was, job);
        end if;
        perform evenkeel._refund_claim(job.queue, array['', (claimed.was).group_key], 1, claimed.started_at);
        perform evenkeel._refund_claim(evenkeel._resource_row_name(u.resource), array[u.key], u.cost, claimed.started_at)
        from jsonb_to_recordset((claimed.was).options -> 'uses') u(resource text, key text, cost int);
        jobs := jobs + 1;
    end loop;
    return jobs;
end $$;

-- An earlier job that has just been claimed without a sequence may be on its way back into the same one, in another
-- report. Returns until when to leave it its place, or null if there is none. Its type may also give it no sequence, and
-- then nothing tells when it has started. So the wait is short and ends by itself.
create or replace function evenkeel._earlier_jobs_are_back_at(queue_id int, group_key text, job_id bigint) returns timestamptz
language plpgsql as $$
#variable_conflict use_variable
declare
    patience constant interval := '1 second';
    now timestamptz := clock_timestamp();
begin
    return (
        select max(r.started_at) filter (where r.id < job_id and r.started_at > now - patience) + patience
        from evenkeel._running r
        where r.group_key = any(array['', group_key]) and r.queue_id = queue_id and r.options -> 'sequence_key' is null);
end $$;

-- Gives these buckets of a queue or a resource back the cost that a claim took, less what they have refilled since: they might have
-- been full meanwhile, and must never allow more than their burst. One that a claim is charging, or that is in debt, is left as it is.
create or replace function evenkeel._refund_claim(queue text, keys text[], cost int, claimed_at timestamptz) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := (select q.id from evenkeel._queue q where q.name = queue);
    bucket record;
    refund float8;
begin
    for bucket in
        select b.ctid as place, b.group_key, b.spent, date_part('epoch', b.refilled_at - b.spent_at) / b.spent as seconds_each
        from evenkeel._bucket b
        where b.group_key = any(keys) and b.queue_id = queue_id and b.spent > 0 and b.refilled_at > b.spent_at and b.spent_at <= clock_timestamp()
        for update skip locked
    loop
        refund := least(cost - date_part('epoch', clock_timestamp() - claimed_at) / bucket.seconds_each, bucket.spent, cost);
        continue when refund <= 0;
        update evenkeel._bucket b
        set spent = b.spent - refund, refilled_at = b.refilled_at - make_interval(secs => refund * bucket.seconds_each)
        where b.ctid = bucket.place;
        -- The group's lanes may be asleep until the later time. This note has the next claim wake them.
        insert into evenkeel._note (queue, news, group_keys) select queue, 'changed_tier', array[bucket.group_key] where bucket.group_key <> '';
    end loop;
end $$;
