-- Picks a batch of due jobs, deadlines, schedules or errands, so that one group's backlog does not delay the others.

-- Locks up to `batch` rows that are due, and returns their places in an order in which groups take turns: each group's
-- first row, then each one's second, and so on. Callers share the work by skipping each other's rows.
--
-- `source` is a query of one table with the columns place, group_key, due_at and size, in which $1 is `queue`. The table has
-- an index by time, and one by _due_slot and time.
--
-- If less than a batch is due, the first index gives all of it. Otherwise other groups may be hidden behind a flood, and
-- the second index finds them at one probe for each slot. It has no cost for rows that are due after this minute.
create or replace function evenkeel._due_in_turn(source text, queue text, now timestamptz, batch int) returns tid[]
language plpgsql as $$
declare
    rows_due text := format(
        '(select *, evenkeel._due_slot(due_at, group_key) as slot from (%s) source where due_at <= $2)', source);
    minute bigint := evenkeel._due_slot(now, '') >> 32;
    -- The slots of this minute and the last are recent.
    first_recent bigint := (minute - 1) << 32;
    places tid[];
    has_old boolean;
    slots bigint[];
    walked tid[];
begin
    execute format(
        'select array_agg(place), min(slot) < $4 from (select * from %s r order by due_at limit $3 for update skip locked) r',
        rows_due)
    into places, has_old using queue, now, batch, first_recent;
    if coalesce(cardinality(places), 0) <= 1 then
        return coalesce(places, '{}');
    end if;

    if cardinality(places) = batch then
        -- Recent slots have a walk of their own, so that an old backlog makes no new row late.
        slots := evenkeel._walk_due_slots(rows_due, queue, now, 'recent', first_recent, (minute + 1) << 32, batch / (1 + (has_old is true)::int));
        if has_old then
            slots := slots || evenkeel._walk_due_slots(rows_due, queue, now, 'old', 0, first_recent, batch - cardinality(slots));
        end if;
        execute format($query$
            select array(
                select first.place from unnest($3) s(slot), lateral (
                    select * from %s r where r.slot between s.slot and s.slot order by r.slot, r.due_at limit $4 for update skip locked
                ) first)
            $query$, rows_due)
        into walked using queue, now, slots, batch / (cardinality(slots) + 1) + 1;
    end if;

    -- The groups that a walk has reached go first, since it will not come back to them soon. A batch may fill up with bytes within
    -- one round, so small rows tend to come first, and large ones have a chance.
    execute format($query$
        select array(
            select r.place from (
                select found.place, bool_or(found.is_walked) from (select unnest($2), false union all select unnest($3), true) found(place, is_walked)
                group by found.place
            ) due(place, is_walked), lateral (select * from (%s) r where r.place = due.place offset 0) r
            order by row_number() over (partition by r.group_key order by r.due_at, r.place),
                bool_or(due.is_walked) over (partition by r.group_key) desc, r.size * random()
            limit $4)
        $query$, source)
    into places using queue, places, walked, batch;
    return places;
end $$;

-- Up to `most` of the slots from `first` to before `past` that have a due row, highest first. If there may be more, the next walk of
-- this name goes on where this one has ended, so any number of groups are reached in turn.
create or replace function evenkeel._walk_due_slots(
    rows_due text, queue text, now timestamptz, name text, first bigint, past bigint, most int
) returns bigint[]
language plpgsql as $$
#variable_conflict use_variable
declare
    walk bigint := hashtextextended(concat(name, rows_due, queue), 0);
    below bigint;
    slots bigint[];
begin
    with taken as (
        delete from evenkeel._due_cursor c
        where c.ctid = any(array(select free.ctid from evenkeel._due_cursor free where free.walk = walk for update skip locked))
        returning c.below
    )
    select least(min(t.below) filter (where t.below > first), past) into below from taken t;

    execute format($query$
        with recursive hop(slot) as (
            select $3
            union all
            select (select r.slot from %s r where r.slot < hop.slot order by r.slot desc limit 1) from hop where hop.slot >= $4
        )
        select array(select slot from hop where slot < $3 and slot >= $4 limit $5)
        $query$, rows_due)
    into slots using queue, now, below, first, most;
    insert into evenkeel._due_cursor select walk, slots[most] where slots[most] is not null;
    return slots;
end $$;
