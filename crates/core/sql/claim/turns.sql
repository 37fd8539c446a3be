-- The next `want` groups from next_key on whose turn it is, with the room and the first job of each. Fewer
-- means that the round ends. `among` narrows the search to those groups, and `blocked` counts the groups
-- that were passed over: full ones, and those whose jobs all came after the round's horizon.
create or replace function evenkeel._turns(
    queue_id int, streams bytea[], group_limit int, has_groups boolean, next_key text, horizon bigint, among text[], want int,
    out group_keys text[], out rooms int[], out heads tid[], out blocked int
)
language plpgsql as $$
#variable_conflict use_variable
declare
    most int;
    seen int;
    seen_keys text[];
    seen_heads tid[];
    seen_rooms int[];
    newest bigint;
begin
    group_keys := '{}';
    blocked := 0;
    loop
        -- Looking further ahead after each blocked group keeps the number of passes small.
        most := want - cardinality(group_keys) + blocked;
        if among is null then
            select * into seen_keys, seen_heads, newest from evenkeel._sweep(streams, next_key, most);
        else
            select * into seen_keys, seen_heads from evenkeel._visit(streams, next_key, most, among);
        end if;
        exit when seen_keys is null;
        seen_rooms := evenkeel._rooms(queue_id, seen_keys, group_limit, has_groups);
        if blocked = 0 and (0 >= any(seen_rooms) or newest > horizon) is not true then
            group_keys := seen_keys;
            rooms := seen_rooms;
            heads := seen_heads;
            return;
        end if;

        seen := cardinality(seen_keys);
        next_key := seen_keys[seen] || chr(1);
        if 0 >= any(seen_rooms) or newest > horizon then
            select array_agg(g.key), array_agg(g.room), array_agg(g.head) into seen_keys, seen_rooms, seen_heads
            from unnest(seen_keys, seen_rooms, seen_heads) g(key, room, head)
            where case
                when g.room <= 0 then false
                when newest > horizon then
                    (select j.id <= horizon from evenkeel._ready j where j.ctid = g.head)
                    or evenkeel._predates(streams, g.key, horizon)
                else true
            end;
            blocked := blocked + seen - coalesce(cardinality(seen_keys), 0);
        end if;

        group_keys := (group_keys || seen_keys)[:want];
        rooms := (rooms || seen_rooms)[:want];
        heads := (heads || seen_heads)[:want];
        exit when seen < most or cardinality(group_keys) = want;
    end loop;
end $$;
