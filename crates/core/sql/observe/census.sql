-- A queue's or a resource's figures for a worker's gauges, or null while another worker counts them. Counting takes up to a
-- tenth of a second, so workers share the result: however many there are, each is counted at most once in five seconds.
create or replace function evenkeel._census(queue text) returns json
language plpgsql as $$
#variable_conflict use_variable
declare
    figures json;
begin
    select c.figures into figures from evenkeel._census c
    where c.queue = queue and c.taken_at between clock_timestamp() - interval '5 seconds' and clock_timestamp();
    if found or not pg_try_advisory_xact_lock('evenkeel._census'::regclass::oid::int, (evenkeel._queue_row(queue)).id) then
        return figures;
    end if;

    if (evenkeel._queue_row(queue)).is_resource then
        figures := (select to_json(r) from (select substr(queue, 2) as name, * from evenkeel._resource_info(substr(queue, 2))) r);
    else
        figures := (select to_json(q) from (select queue as name, *, evenkeel._last_died_at(queue) as last_died_at from evenkeel._queue_info(queue)) q);
    end if;
    insert into evenkeel._census values (queue, clock_timestamp(), figures)
    on conflict on constraint _census_pkey do update set taken_at = excluded.taken_at, figures = excluded.figures;
    return figures;
end $$;
