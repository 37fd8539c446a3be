-- Gives a kind a job for each later message of the topic. This replaces the subscriber's earlier subscriptions to the topic, so that
-- old and new code of a kind that was renamed or moved never both get the message.
create or replace function evenkeel.subscribe(
    topic text, kind text, queue text, priority int default 0, aliases text[] default '{}', owner text default ''
) returns void
language plpgsql set lock_timeout = '10s' as $$
#variable_conflict use_variable
declare
    fault text := coalesce(
        evenkeel._name_fault('topic', topic), evenkeel._name_fault('kind', kind), evenkeel._name_fault('queue', queue),
        (select min(evenkeel._name_fault('alias', a.name)) from unnest(aliases) a(name)),
        case when owner <> '' then evenkeel._name_fault('owner', owner) end,
        case when priority not between -32768 and 32767 then
            format('the priority is %s, and must be from -32768 to 32767', priority)
        end);
    wanted evenkeel._subscription;
    old_queue text;
begin
    perform evenkeel._refuse('subscribe', fault);
    wanted := (topic, kind, array(select unnest(aliases)), queue, coalesce(priority, 0), coalesce(owner, ''));

    -- Most starts of a worker change nothing, and need wait for nobody.
    if exists (select from evenkeel._subscription s where s.topic = topic collate "C" and s.kind = kind collate "C" and s = wanted) then
        return;
    end if;

    -- Two names of one kind have no row in common to lock. Publishers only read, and pass this lock.
    lock table evenkeel._subscription in share row exclusive mode;
    for old_queue in delete from evenkeel._subscription s where evenkeel._is_same_subscriber(s, wanted) returning s.queue loop
        if old_queue <> queue then
            raise warning 'the subscription of the kind % to the topic % moves from the queue % to %',
                to_json(kind), to_json(topic), to_json(old_queue), to_json(queue)
                using hint = 'If these are two subscribers, give each an owner of its own.';
        end if;
    end loop;
    insert into evenkeel._subscription select wanted.*;
end $$;

-- One name in two queues is a subscriber that moves if it has one owner, and otherwise two subscribers. An unknown owner may be any.
create or replace function evenkeel._is_same_subscriber(one evenkeel._subscription, other evenkeel._subscription) returns boolean
language sql immutable as $$
    select one.topic = other.topic and (one.aliases || one.kind) && (other.aliases || other.kind)
        and (one.queue <> other.queue and one.owner <> other.owner) is not true
$$;
