-- Removes a queue that nothing uses, with all its settings, and returns whether there was one. Its usage stays.
create or replace function evenkeel.remove_queue(queue text) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int;
begin
    perform evenkeel._refuse('remove a queue', evenkeel._name_fault('queue', queue));
    if not exists (select from evenkeel._queues_in_use() q where q.name = queue) then
        return false;
    end if;
    queue_id := evenkeel._lock_limits(queue);
    perform evenkeel._lock_declarers();
    perform evenkeel._refuse(format('remove the queue %s', to_json(queue)), coalesce(
        (select format('the live worker %s serves it', to_json(w.name)) from evenkeel._worker w
            where queue_id = any(w.queue_ids) and evenkeel._holds_lease(w, clock_timestamp()) limit 1),
        (select format('it has jobs, such as job %s, which is %s. Move or delete them first', j.id, j.state) from evenkeel._job j where j.queue = queue limit 1),
        (select format('the schedule %s enqueues to it', to_json(s.name)) from evenkeel._schedule s
            where s.queue = queue and evenkeel._moved_to(s.queue, s.kind) is null limit 1),
        (select format('it subscribes to the topic %s', to_json(s.topic)) from evenkeel._subscription s
            where s.queue = queue and evenkeel._moved_to(s.queue, s.kind) is null limit 1),
        (select format('the kind %s has moved to it', to_json(m.kind)) from evenkeel._kind_move m where m.to_queue = queue limit 1)));

    perform evenkeel._forget_declared(d.queue, d.scope, d.name, d.field) from evenkeel._declared d where d.queue = queue;
    delete from evenkeel._kind k where k.queue = queue;
    delete from evenkeel._limit l where l.queue_id = queue_id;
    delete from evenkeel._snooze s where s.queue_id = queue_id;
    delete from evenkeel._census c where c.queue = queue;
    perform evenkeel._summarize(queue_id);
    update evenkeel._queue q set is_removed = true where q.id = queue_id;
    return true;
end $$;
