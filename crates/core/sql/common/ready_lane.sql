-- The lane in which a job becomes ready. `behind` says that it waits for another job of its sequence.
create or replace function evenkeel._ready_lane(queue text, kind text, group_key text, behind boolean) returns bytea
language sql stable as $$
    select evenkeel._lane(
        case when behind then evenkeel._behind(evenkeel._stream(queue, kind)) else evenkeel._stream(queue, kind) end, group_key)
$$;
