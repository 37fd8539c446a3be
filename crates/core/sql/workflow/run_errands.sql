-- Adds errands and runs them.
--
-- An errand is something to do to a job under its row's lock, from a time on. Adding one only inserts, so it waits for nobody.
--   wake      end its waits that have timed out, and wake it if one is over. It is dead if a prerequisite has failed
--   watch     see to it that its end closes the edges that lead to it
--   cancel, delete, retry    as was done to its parent
-- Errands add errands where functions would call themselves, so neither the depth of a tree nor its width is bounded by one transaction.

create or replace function evenkeel._add_errands(action text, job_ids bigint[]) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    if cardinality(job_ids) > 0 then
        -- Of these two, the later undoes the earlier.
        perform evenkeel._drop_errands(job_ids, '{cancel,retry}') where action in ('cancel', 'retry');
        insert into evenkeel._errand (job_id, action, due_at, group_key)
        select named.id, action, clock_timestamp(), coalesce((select j.group_key from evenkeel._job_row(named.id) j limit 1), '')
        from unnest(job_ids) named(id);
        perform evenkeel._notify('poll');
    end if;
end $$;

-- Leaves those that it could not delete at once. An errand for a job that no longer needs it does nothing.
create or replace function evenkeel._drop_errands(job_ids bigint[], actions text[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._errand spent
    where current_setting('transaction_isolation') = 'read committed' and spent.ctid = any(array(
        select e.ctid from evenkeel._errand e where e.job_id = any(job_ids) and e.action = any(actions) for update skip locked));
end $$;

-- Runs a batch of the errands that are due. Groups take turns. Returns how many jobs it has changed, and the seconds until there may be more.
create or replace function evenkeel._run_due_errands(out changed int, out next_seconds float8)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    next_at timestamptz := (select e.due_at from evenkeel._errand e order by e.due_at limit 1);
    places tid[];
begin
    changed := 0;
    if next_at <= now then
        places := evenkeel._due_in_turn('select ctid as place, group_key, due_at, 1 as size from evenkeel._errand', null, now, 1000);
        if places = '{}' then
            -- Others hold them all, and leave some for 50 ms.
            next_seconds := 0.05;
            return;
        end if;
        changed := evenkeel._run_errands(places);
        next_at := (select e.due_at from evenkeel._errand e order by e.due_at limit 1);
    end if;
    next_seconds := date_part('epoch', next_at - clock_timestamp());
end $$;

-- Runs the errands that this transaction has added since a time, and theirs: up to 10,000, in up to 100 rounds. So an operator's
-- change of a tree is whole when it commits, unless the tree is huge.
create or replace function evenkeel._run_own_errands(since timestamptz) returns void
language plpgsql as $$
declare
    room int := 10000;
    now timestamptz;
    places tid[];
begin
    for round in 1 .. 100 loop
        now := clock_timestamp();
        exit when room <= 0 or current_setting('transaction_isolation') <> 'read committed';
        places := array(
            select e.ctid from evenkeel._errand e
            where e.due_at between since and now and e.added_by = pg_current_xact_id_if_assigned() order by e.due_at limit 1000);
        exit when places = '{}';
        perform evenkeel._run_errands(places);
        room := room - cardinality(places);
    end loop;
end $$;

-- Runs these errands, which the caller has locked, and puts off those whose jobs are busy. Returns how many jobs it has changed.
create or replace function evenkeel._run_errands(places tid[]) returns int
language plpgsql as $$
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
    taken := evenkeel._first_batch(array(
        select (select e.job_id from evenkeel._errand e where e.ctid = due.place) from unnest(places) with ordinality due(place, rank)
        group by 1 order by min(due.rank)));
    held := evenkeel._try_lock_jobs(taken);
    select array_agg(j.id) filter (where j.state is null), array_agg(j.id) filter (where j.state is not null) into gone, busy
    from (
        select missed.id, (select j.state from evenkeel._job_row(missed.id) j limit 1) as state
        from (select unnest(taken) except select unnest(held)) missed(id)
    ) j;
    -- What a cancel has left to stop can be retried only once it has.
    busy := busy || evenkeel._time_out_signals(held) || array(
        select r.id from evenkeel._running r where r.id = any(held) and r.cancelling and evenkeel._awaits_retry(r.id));
    held := array(select unnest(held) except select unnest(busy));

    with put_off as (
        update evenkeel._errand e set due_at = clock_timestamp() + interval '50 milliseconds' where e.ctid = any(places) and e.job_id + 0 = any(busy)
    ), done as (
        delete from evenkeel._errand e where e.ctid = any(places) and e.job_id + 0 = any(held || gone) returning e.job_id, e.action
    )
    select array_agg(e.job_id) filter (where e.action = 'wake'), array_agg(e.job_id) filter (where e.action = 'watch'),
        array_agg(e.job_id) filter (where e.action = 'retry'), array_agg(e.job_id) filter (where e.action = 'cancel'),
        array_agg(e.job_id) filter (where e.action = 'delete')
    into waking, watching, retrying, cancelling, deleting from (select distinct * from done) e;

    if retrying is not null then
        changed := evenkeel._retry_jobs(retrying);
    end if;
    if cancelling is not null then
        changed := changed || evenkeel._cancel_jobs(cancelling);
    end if;
    if deleting is not null then
        changed := changed || evenkeel._delete_jobs(deleting);
    end if;
    if watching is not null then
        perform evenkeel._mark_awaited(watching);
    end if;
    if gone is not null then
        perform evenkeel._forget_workflows(gone);
    end if;
    perform evenkeel._close_edges_of_finished(held);
    if waking is not null then
        changed := changed || evenkeel._fail_dependents(waking);
        changed := changed || evenkeel._wake_jobs(waking);
    end if;
    return coalesce(cardinality(changed), 0) + coalesce(cardinality(watching), 0);
end $$;
