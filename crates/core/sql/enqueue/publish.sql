-- Publishes a message as one job for each subscriber of its topic, and keeps the subscriptions.

-- Gives each subscriber of the topic a job, and returns their ids. The group has no default, so that no
-- publisher slips past a limit by leaving it out. The limits on size are those of validate.rs, and hold
-- also while nobody subscribes.
create or replace function evenkeel.publish(
    topic text,
    payload jsonb,
    group_key text,
    run_at timestamptz default null,
    sequence_key text default null,
    notify boolean default true
) returns bigint[]
language plpgsql as $$
declare
    json_text text := payload::text;
    fault text := coalesce(
        evenkeel._name_fault('topic', topic), evenkeel._key_fault('group', group_key), evenkeel._key_fault('sequence', sequence_key),
        evenkeel._json_fault('payload', payload, json_text, 1048576),
        case when run_at >= '10000-01-01 00:00+00' then 'run_at is after the year 9999' end);
    options jsonb := case when sequence_key is not null then jsonb_build_object('sequence_key', sequence_key) end;
begin
    perform evenkeel._raise_fault('publish', fault);
    return array(
        select j.id from evenkeel._fan_out(topic collate "default", group_key, json_text, run_at, options, notify is not false) j);
end $$;

-- Stores a job for each subscriber of a message that is already validated. One snapshot gives all the
-- subscribers, and none is locked, so a publisher and a change of subscriptions never wait for each other.
create or replace function evenkeel._fan_out(
    topic text, group_key text, payload text, run_at timestamptz, options jsonb, notify boolean
) returns table (id bigint, queue text, kind text)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    priority smallint;
begin
    -- One at a time, so that memory holds one copy of the payload however many subscribe.
    for queue, kind, priority in
        select s.queue, s.kind, s.priority from evenkeel._subscription s where s.topic = topic order by s.kind, s.queue
    loop
        id := (evenkeel._insert(
            array[queue], array[kind], array[coalesce(group_key, '')], array[payload], array[priority],
            case when run_at is not null then array[run_at] end, null,
            case when options is not null then array[options] end, notify
        ))[1];
        return next;
    end loop;
end $$;
revoke execute on function evenkeel._fan_out from public;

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
    perform evenkeel._raise_fault('subscribe', fault);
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
    perform evenkeel._raise_fault('unsubscribe', case when cardinality(queues) > 1 then
        format('the kind %s gets the topic %s in each of the queues %s. Name the one that you mean', to_json(kind), to_json(topic), to_json(queues))
    end);
    return queues is not null;
end $$;
