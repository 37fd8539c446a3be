-- A row for each job of a group that uses no resource and could start now, if there were slots and its queue let it. Jobs are read only as
-- rows are asked for. `room` and `coming` are those of _prospects.
create or replace function evenkeel._could_start(queue text, streams bytea[], group_key text, room bigint, coming int)
returns table (could_start boolean)
language sql stable as $$
    select true from generate_series(1, coming)
    union all
    select true from unnest(streams) s(stream), lateral (
        -- Only a race leaves a job here that is not first in its sequence, so there are few to pass over.
        select j.id, j.options from evenkeel._ready j where j.lane = evenkeel._lane(s.stream, $3)
        order by j.priority desc, j.id limit room + 100
    ) j, evenkeel._is_next(j.id, $1, $3, j.options) n
    where n.is_next
    limit room
$$;
