-- The keys by which _ready is ordered: streams, and the lanes within them.

-- A stream is the ready jobs of one kind in one queue. It is an 8-byte hash, because producers may not
-- create rows to take an id from. _ready stores it, so this must never change.
create or replace function evenkeel._stream(queue text, kind text) returns bytea
language sql immutable as $$
    select int8send(hashtextextended(kind, hashtextextended(queue, 0)))
$$;

-- A lane is one group's part of a stream. Lanes sort by stream and then by key. They are one value,
-- because an index scan compares every entry to the end of its page, column by column.
create or replace function evenkeel._lane(stream bytea, group_key text) returns bytea
language sql stable as $$
    select stream || convert_to(group_key, 'UTF8')
$$;

-- The lane in which a job becomes ready. `behind` says that it waits for another job of its sequence. A job that uses resources has a
-- lane for its set of keys, which sorts after its group's and before the next group's. _ready stores it, so this must never change.
create or replace function evenkeel._ready_lane(queue text, kind text, group_key text, behind boolean, options jsonb) returns bytea
language sql stable as $$
    select case
        when behind then evenkeel._lane(evenkeel._behind_stream(evenkeel._stream(queue, kind)), group_key)
        when options ? 'uses' then evenkeel._lane(evenkeel._stream(queue, kind), group_key) || decode('00', 'hex') || int8send(hashtextextended(
            jsonb_path_query_array(options, '$.uses[*].resource')::text || jsonb_path_query_array(options, '$.uses[*].key')::text, 0))
        else evenkeel._lane(evenkeel._stream(queue, kind), group_key)
    end
$$;

-- A value above every lane of this group, and below those of the next.
create or replace function evenkeel._past_lane(stream bytea, group_key text) returns bytea
language sql stable as $$
    select evenkeel._lane(stream, group_key) || decode('00ffffffffffffffffffffffffffffffffff', 'hex')
$$;

-- A value above every lane of this stream, and below those of the next. No UTF-8 text has this byte.
create or replace function evenkeel._past_stream(stream bytea) returns bytea
language sql immutable as $$
    select stream || decode('ff', 'hex')
$$;

-- The job that is next in a lane, if any.
create or replace function evenkeel._first_in(lane bytea) returns table (place tid, priority smallint, id bigint)
language sql stable as $$
    select j.ctid, j.priority, j.id from evenkeel._ready j where j.lane = _first_in.lane order by j.priority desc, j.id limit 1
$$;
