-- The lane in which a job becomes ready. `behind` says that it waits for another job of its sequence. A job that uses resources has a
-- lane for its set of keys, which sorts after its group's and before the next group's. _ready stores it, so this must never change.
create or replace function evenkeel._ready_lane(queue text, kind text, group_key text, behind boolean, options jsonb) returns bytea
language sql stable as $$
    select case
        when behind then evenkeel._lane(evenkeel._behind(evenkeel._stream(queue, kind)), group_key)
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
