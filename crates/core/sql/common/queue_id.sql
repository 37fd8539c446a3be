-- The queue's id. Creates its row if need be.
create or replace function evenkeel._queue_id(queue text) returns int
language plpgsql as $$
declare
    queue_id int;
begin
    loop
        select q.id into queue_id from evenkeel._queue q where q.name = queue;
        exit when found;
        insert into evenkeel._queue (name) values (queue) on conflict do nothing returning id into queue_id;
        if found then
            perform evenkeel._inherit_stops(queue_id);
        end if;
    end loop;
    return queue_id;
end $$;
