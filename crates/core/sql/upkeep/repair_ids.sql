-- Makes ids unique again after a copy of the database.
--
-- Logical replication and some restores copy rows but not sequences, and new jobs then get the ids of stored ones.

-- Moves the sequences past the stored ids, and then gives a new id to each waiting job that shares its own. That reads
-- all waiting jobs, so it is done only if there is reason to. Returns how many got one.
create or replace function evenkeel._repair_ids(has_collided boolean) returns int
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '10s' as $$
begin
    if not (evenkeel._advance_ids() or has_collided) then
        return 0;
    end if;
    -- Of two that wait, the older keeps the id. The order keeps that of sequences.
    return (
        select count(evenkeel._renumber_job(twin.id, twin.stage))
        from (
            select distinct j.id, j.stage from evenkeel._job j join evenkeel._job other on other.id = j.id and other.stage <> j.stage
            where j.stage in ('scheduled', 'ready')
                and (other.stage in ('running', 'finished') or other.created_at < j.created_at)
            order by j.id
        ) twin);
end $$;
revoke execute on function evenkeel._repair_ids from public;

-- Returns whether the jobs' sequence was behind. This runs with its owner's rights, which `setval` needs.
create or replace function evenkeel._advance_ids() returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform evenkeel._advance_sequence(pg_get_serial_sequence('evenkeel._queue', 'id'), (select max(q.id) from evenkeel._queue q));
    return evenkeel._advance_sequence('evenkeel._job_id', (select j.id from evenkeel._job j order by j.id desc limit 1));
end $$;
revoke execute on function evenkeel._advance_ids from public;

-- `setval` would move a sequence back if others drew past its target meanwhile, and locking them out would wait for every
-- open enqueue. So it only leaps a gap that nobody can draw in that instant, and a smaller one is drawn away.
create or replace function evenkeel._advance_sequence(sequence regclass, highest bigint) returns boolean
language plpgsql as $$
declare
    leap constant bigint := 5000000;
begin
    if highest is null or highest <= pg_sequence_last_value(sequence) then
        return false;
    end if;
    perform pg_advisory_xact_lock(evenkeel.lock_class(), -3);
    if highest - nextval(sequence) > leap then
        perform setval(sequence, highest);
    end if;
    while nextval(sequence) < highest loop
    end loop;
    return true;
end $$;

-- Gives the job with this id in this table a new one, which it returns. Null means that the job has moved on, or is locked.
create or replace function evenkeel._renumber_job(old_id bigint, stage text) returns bigint
language plpgsql as $$
#variable_conflict use_variable
declare
    new_id bigint := nextval('evenkeel._job_id');
    job record;
    sequence bytea;
begin
    execute format(
        'update evenkeel.%1$I set id = $2 where ctid = (select ctid from evenkeel.%1$I where id = $1 for update skip locked)
            returning id, queue, kind, group_key, options, created_at', '_' || stage)
    into job using old_id, new_id;
    if job.id is null then
        return null;
    end if;

    update evenkeel._payload p set job_id = new_id where p.job_id = old_id and p.created_at = job.created_at;
    update evenkeel._failure f set job_id = new_id where f.job_id = old_id and f.failed_at >= job.created_at;
    update evenkeel._step s set job_id = new_id where s.job_id = old_id and s.began_at >= job.created_at;
    update evenkeel._signal s set job_id = new_id where s.job_id = old_id and s.sent_at >= job.created_at;
    update evenkeel._edge e set job_id = new_id where e.job_id = old_id and (select true from evenkeel._step_named(new_id, e.step));
    update evenkeel._edge e set target_id = new_id where e.target_id = old_id and e.ended_at is null and job.options ?| '{parent,awaited}';
    insert into evenkeel._errand select new_id, e.due_at, e.added_by, e.action, e.group_key from evenkeel._errand e where e.job_id = old_id and e.action = 'wake';
    update evenkeel._completion c set job_id = new_id where c.job_id = old_id and stage = 'running';
    update evenkeel._holding h set job_id = new_id where h.job_id = old_id and stage = 'running';
    update evenkeel._unique u set job_id = new_id
    where u.key = evenkeel._scoped_key(job.kind, job.group_key, job.options ->> 'unique_key') and u.job_id = old_id;
    insert into evenkeel._deadline
    select new_id, (job.options ->> 'deadline')::timestamptz, job.group_key where job.options ? 'deadline';

    sequence := evenkeel._sequence_of(job.queue, job.group_key, job.options);
    if sequence is not null then
        -- The other job may be in the same sequence, by the same row.
        delete from evenkeel._sequence s
        where s.ctid = (select m.place from evenkeel._sequence_member(sequence, old_id) m) and not exists (
            select from evenkeel._job j
            where j.id = old_id and j.stage <> 'finished' and evenkeel._sequence_of(j.queue, j.group_key, j.options) = sequence);
        insert into evenkeel._sequence values (sequence, stage <> 'running', new_id);
        insert into evenkeel._note (queue, news, sequence) values (job.queue, 'left_sequence', sequence);
    end if;
    return new_id;
end $$;
