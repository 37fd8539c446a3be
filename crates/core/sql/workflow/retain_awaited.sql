-- Keeps from the purge the jobs that a workflow still needs, and deletes a workflow's rows with its job.

-- Removes what these jobs, which are gone, have stored. It is part of the transaction that removes them.
create or replace function evenkeel._forget_workflows(job_ids bigint[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._step s where s.job_id = any(job_ids);
    if found then
        delete from evenkeel._edge e where e.job_id = any(job_ids);
    end if;
    delete from evenkeel._signal s where s.job_id = any(job_ids);
    perform evenkeel._drop_errands(job_ids, '{wake,watch,cancel,delete,retry}'), evenkeel._close_edges(job_ids);
end $$;

-- What a job's steps and edges add to the bytes of a batch.
create or replace function evenkeel._workflow_bytes(job_id bigint) returns table (bytes bigint)
language sql stable as $$
    select coalesce(sum(100 * (1 + coalesce(s.edges, 0)) + coalesce(pg_column_size(s.value), 0)), 0) from evenkeel._step s where s.job_id = $1
$$;

-- Keeps these jobs from the purge until this transaction ends, since the purge cannot see its edges to them. The locks are only ever
-- shared, so nobody waits for them, and there are few, so that no transaction runs out of locks.
create or replace function evenkeel._hold_off_purge(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared('evenkeel._edge'::regclass::oid::int, j.bucket)
    from (select distinct evenkeel._purge_bucket(id) from unnest(job_ids) id) j(bucket);
end $$;

create or replace function evenkeel._purge_bucket(job_id bigint) returns int
language sql immutable as $$
    select (job_id & 63)::int
$$;

-- Of these jobs, which are past their retention and locked, returns those that may go. `moved` counts the children that it has
-- set aside or brought back.
--
-- A child is kept as long as its parent. Its `finished_at` is then moved out of the purge's range, so that no purge reads it twice.
create or replace function evenkeel._spare_awaited(inout job_ids bigint[], out moved int)
language plpgsql as $$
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
        where l.locktype = 'advisory' and l.classid = 'evenkeel._edge'::regclass and l.objsubid = 2
            and l.database = (select d.oid from pg_database d where d.datname = current_database()));
    job_ids := array(select j.id from unnest(job_ids) j(id) where evenkeel._purge_bucket(j.id) <> all(held));
    perform evenkeel._close_edges(job_ids);

    kept := array(select e.target_id from evenkeel._edge e where e.target_id = any(job_ids) and e.is_child);
    update evenkeel._finished j set kept_finished_at = j.finished_at, finished_at = '-infinity' where j.id = any(kept);
    job_ids := array(select unnest(job_ids) except select unnest(kept));
    update evenkeel._finished j set finished_at = j.kept_finished_at, kept_finished_at = null
    where j.id = any(array(select e.target_id from evenkeel._edge e where e.job_id = any(job_ids) and e.is_child)) and j.kept_finished_at is not null;
    get diagnostics moved = row_count;
    moved := moved + cardinality(kept);
end $$;
