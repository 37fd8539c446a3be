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
    most_slots constant int := 500;
    rows_due text := format(
        '(select *, evenkeel._due_slot(due_at, group_key) as slot from (%s) source where due_at <= $2)', source);
    places tid[];
    first_slot bigint;
    below bigint := ((evenkeel._due_slot(now, '') >> 32) + 1) << 32;
    slots bigint[];
    more tid[];
begin
    execute format(
        'select array_agg(place), min(slot) >> 32 << 32 from (select * from %s r order by due_at limit $3 for update skip locked) r',
        rows_due)
    into places, first_slot using queue, now, batch;
    if coalesce(cardinality(places), 0) <= 1 then
        return coalesce(places, '{}');
    end if;

    -- The first walk goes back from the present, so that an old backlog makes no new row late. If it does not reach the end,
    -- the second begins somewhere in the rest, so that any number of groups get their turns.
    for walk in 1 .. 2 loop
        exit when cardinality(places) < batch;
        execute format($query$
            with recursive hop(slot) as (
                select $3
                union all
                select (select r.slot from %s r where r.slot < hop.slot order by r.slot desc limit 1) from hop where hop.slot is not null
            )
            select array(select slot from hop where slot < $3 limit $4)
            $query$, rows_due)
        into slots using queue, now, below, most_slots;

        execute format($query$
            select array(
                select first.place from unnest($3) s(slot), lateral (
                    select * from %s r where r.slot between s.slot and s.slot order by r.slot, r.due_at limit $4 for update skip locked
                ) first)
            $query$, rows_due)
        into more using queue, now, slots, batch / (cardinality(slots) + 1) + 1;
        places := places || more;
        exit when cardinality(slots) < most_slots;
        -- The very next slots are seen only from where this walk has ended, so that is where one in nine begins.
        below := first_slot + (least(random() * 1.125, 1) * (slots[most_slots] - first_slot))::bigint;
    end loop;

    -- A batch may fill up with bytes within one round. Small rows tend to come first, and large ones have a chance.
    execute format($query$
        select array(
            select r.place from (select distinct unnest($2)) due(place), lateral (select * from (%s) r where r.place = due.place offset 0) r
            order by row_number() over (partition by r.group_key order by r.due_at, r.place), r.size * random() limit $3)
        $query$, source)
    into places using queue, places, batch;
    return places;
end $$;
