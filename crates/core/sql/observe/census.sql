-- The figures of these queues or resources for a worker's gauges, in their order, with null for one that another worker is counting.
-- Counting one takes up to a tenth of a second, so workers share the result: each is counted at most once in five seconds.
create or replace function evenkeel._census(queues text[]) returns json[]
language plpgsql as $$
#variable_conflict use_variable
declare
    -- Queues share locks, since the server has room for only so many.
    locks constant int := 64;
    counted json[] := array(
        select (
            select c.figures from evenkeel._census c
            where c.queue = q.name and c.taken_at between clock_timestamp() - interval '5 seconds' and clock_timestamp())
        from unnest(queues) q(name));
    -- The place of each that this call must count.
    due jsonb := (
        select jsonb_object_agg(q.name, q.place) from unnest(queues, counted) with ordinality q(name, figures, place)
        where case when q.figures is null then
            pg_try_advisory_xact_lock('evenkeel._census'::regclass::oid::int, (evenkeel._queue_row(q.name)).id % locks) end);
    fresh record;
begin
    for fresh in
        select q.name, to_json(q) as figures from evenkeel.queues q
        where due ? q.name and exists (select from jsonb_object_keys(due) d(name) where not starts_with(d.name, chr(1)))
        union all
        select d.name, to_json(r) from jsonb_object_keys(due) d(name),
            lateral (select substr(d.name, 2) as name, * from evenkeel._resource_info(substr(d.name, 2))) r
        where starts_with(d.name, chr(1))
    loop
        counted[(due -> fresh.name)::int] := fresh.figures;
        insert into evenkeel._census values (fresh.name, clock_timestamp(), fresh.figures)
        on conflict on constraint _census_pkey do update set taken_at = excluded.taken_at, figures = excluded.figures;
    end loop;
    return counted;
end $$;
call evenkeel._pin_plans('evenkeel._census');
