-- Stores and reads payloads.
--
-- A large payload is stored once, in _payload, so that its job moves without it. The job's row then has a null `payload`, and the
-- size in the option `payload_bytes`. Version 1 stored every payload in its job's row, where those stay.

-- A job's payload, from the columns of its row. Call it in the statement that reads them, so that both are of one snapshot.
create or replace function evenkeel._payload_of(job_id bigint, created_at timestamptz, payload json) returns json
language sql stable as $$
    select coalesce(payload, evenkeel._read_large_payload(job_id, created_at))
$$;

create or replace function evenkeel._read_large_payload(job_id bigint, created_at timestamptz) returns json
language plpgsql stable set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    return (select p.payload from evenkeel._payload p where p.job_id = job_id and p.created_at = created_at);
end $$;

-- From about this size on, PostgreSQL would compress the payload or store it out of line, anew in each table that its job enters.
create or replace function evenkeel._most_bytes_in_row() returns int
language sql immutable as $$
    select 1800
$$;

-- Stores the large ones of these jobs' payloads, and returns the payloads and options that the jobs' rows are to have.
create or replace function evenkeel._store_large_payloads(created_at timestamptz, ids bigint[], inout payloads text[], inout options jsonb[])
language plpgsql as $$
#variable_conflict use_variable
begin
    insert into evenkeel._payload (job_id, created_at, payload)
    select j.id, created_at, j.payload::json from (select unnest(ids), unnest(payloads)) j(id, payload)
    where octet_length(j.payload) > evenkeel._most_bytes_in_row();
    if found then
        select array_agg(case when not size.is_large then j.payload end),
            array_agg(case when size.is_large then coalesce(j.options, '{}') || jsonb_build_object('payload_bytes', size.bytes) else j.options end)
        into payloads, options
        from (select unnest(payloads), unnest(options)) j(payload, options),
            lateral (select octet_length(j.payload), octet_length(j.payload) > evenkeel._most_bytes_in_row()) size(bytes, is_large);
    end if;
end $$;

create or replace function evenkeel._delete_large_payload(job_id bigint, created_at timestamptz) returns void
language plpgsql set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    delete from evenkeel._payload p where p.job_id = job_id and p.created_at = created_at;
end $$;

-- A job, whose row the caller has deleted, with another payload in place of its own.
create or replace function evenkeel._replace_payload(inout job evenkeel._scheduled, payload text)
language plpgsql as $$
declare
    stored record;
begin
    if job.payload is null then
        perform evenkeel._delete_large_payload(job.id, job.created_at);
    end if;
    stored := evenkeel._store_large_payloads(job.created_at, array[job.id], array[payload], array[job.options - 'payload_bytes']);
    job.payload := stored.payloads[1]::json;
    job.options := stored.options[1];
end $$;
