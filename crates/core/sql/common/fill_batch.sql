-- Bounds the work of one call by the bytes of its jobs.

-- A call that moves, deletes or returns jobs takes them one by one until it has this many bytes. So it always takes one,
-- and its time and memory are bounded whatever the jobs hold. One that a short statement_timeout ended would fail in the same way
-- at every try, so under that it takes 5 kB for each millisecond, which is about a twentieth of what can be moved.
create or replace function evenkeel._batch_bytes() returns int
language sql stable as $$
    select least(4 * 1024 * 1024, nullif(date_part('epoch', current_setting('statement_timeout')::interval), 0) * 5000000)::int
$$;

-- The size of a column's value when it is read. Only a compressed one has to be read to tell.
create or replace function evenkeel._json_bytes(value json) returns int
language sql stable as $$
    select case when pg_column_compression(value) is null then pg_column_size(value) else octet_length(value::text) end
$$;

-- The size of a job's payload, wherever that is stored, from the job's row alone.
create or replace function evenkeel._payload_bytes(payload json, options jsonb) returns int
language sql stable as $$
    select coalesce(evenkeel._json_bytes(payload), (options -> 'payload_bytes')::int)
$$;

-- Whether the job with this in its row's `payload` is large enough to count towards a claim's bytes.
create or replace function evenkeel._is_large(payload json) returns boolean
language sql stable as $$
    select payload is null or pg_column_size(payload) > 500
$$;

-- Reads a cursor of job ids with their bytes until the batch is full, and closes it. The jobs that are left over are
-- neither measured nor, if the cursor locks, locked.
create or replace function evenkeel._fill_batch(jobs refcursor, out ids bigint[], out bytes bigint, out is_full boolean)
language plpgsql as $$
declare
    job_id bigint;
    job_bytes bigint;
begin
    ids := '{}';
    bytes := 0;
    loop
        is_full := bytes >= evenkeel._batch_bytes();
        exit when is_full;
        fetch jobs into job_id, job_bytes;
        exit when not found;
        ids := ids || job_id;
        bytes := bytes + coalesce(job_bytes, 0);
    end loop;
    close jobs;
end $$;

-- As many of these jobs as fill a batch, from the first on, whatever their states.
create or replace function evenkeel._first_batch(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    jobs refcursor;
begin
    open jobs no scroll for
        select named.id, (
            select evenkeel._payload_bytes(j.payload, j.options) + coalesce(evenkeel._json_bytes(j.output), 0) from evenkeel._job j
            where j.id between named.id and named.id order by j.id limit 1) + stored.bytes
        from unnest(job_ids) named(id), evenkeel._workflow_bytes(named.id) stored;
    return (evenkeel._fill_batch(jobs)).ids;
end $$;
