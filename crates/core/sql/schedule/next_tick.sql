-- The seconds until the schedules or a departed worker's declarations need a worker, or null if there are none.
create or replace function evenkeel._next_tick() returns float8
language plpgsql as $$
begin
    if exists (select from evenkeel._departed_declarers()) then
        return 0;
    end if;
    return date_part('epoch', (select s.due_at from evenkeel._schedule s order by s.due_at limit 1) - clock_timestamp());
end $$;
call evenkeel._pin_plans('evenkeel._next_tick');
