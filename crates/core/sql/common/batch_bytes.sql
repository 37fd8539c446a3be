-- A call that moves, deletes or returns jobs takes them one by one until it has this many bytes. So it always takes one,
-- and its time and memory are bounded whatever the jobs hold.
create or replace function evenkeel._batch_bytes() returns int
language sql immutable as $$
    select 4 * 1024 * 1024
$$;

-- The size of a payload or an output when it is read. Only a compressed one has to be read to tell.
create or replace function evenkeel._payload_bytes(payload json) returns int
language sql stable as $$
    select case when pg_column_compression(payload) is null then pg_column_size(payload) else octet_length(payload::text) end
$$;
