-- Ends a subscription, and returns whether there was one. The jobs that it has already got are kept.
create or replace function evenkeel.unsubscribe(topic text, kind text, queue text default null) returns boolean
language plpgsql set lock_timeout = '10s' as $$
#variable_conflict use_variable
declare
    queues text[];
begin
    with ended as (
        delete from evenkeel._subscription s
        where s.topic = topic collate "C" and s.kind = kind collate "C" and (queue is null or s.queue = queue collate "C")
        returning s.queue
    )
    select array_agg(e.queue order by e.queue) into queues from ended e;
    perform evenkeel._refuse('unsubscribe', case when cardinality(queues) > 1 then
        format('the kind %s gets the topic %s in each of the queues %s. Name the one that you mean', to_json(kind), to_json(topic), to_json(queues))
    end);
    return queues is not null;
end $$;
