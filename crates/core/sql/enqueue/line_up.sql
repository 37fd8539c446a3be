-- Whoever makes a job ready tells its queue of the lane. This only inserts, so it waits for nobody, and a late commit brings its own mail.
create or replace function evenkeel._line_up() returns trigger
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    insert into evenkeel._mail (queue, entries, arrivals)
    select l.queue, count(*), array_agg(l.arrival) from (
        select j.queue, (j.lane, j.kind, j.group_key, max(j.priority), min(j.id), count(*) = 1)::evenkeel._arrival as arrival,
            row_number() over () / 1000 as part
        from added j group by j.lane, j.queue, j.kind, j.group_key having substr(j.lane, 1, 8) = evenkeel._stream(min(j.queue), j.kind)
    ) l group by l.queue, l.part;
    return null;
end $$;

create or replace trigger _line_up after insert on evenkeel._ready
referencing new table as added for each statement execute function evenkeel._line_up();
create or replace trigger _line_up_moved after update on evenkeel._ready
referencing new table as added for each statement execute function evenkeel._line_up();
