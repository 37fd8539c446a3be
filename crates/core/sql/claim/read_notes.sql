-- Tells a claim which sequences and limits have changed since the last one.
--
-- Notes are like mail, for what seldom happens: sequences that can advance, and changes of limits. Callers here hold the queue's lock.

-- Acts on a batch of the queue's notes. It is stuck if one must wait for a locked job, and has more if another batch can be read at once.
create or replace function evenkeel._read_notes(queue text, out is_stuck boolean, out has_more boolean)
language plpgsql as $$
#variable_conflict use_variable
declare
    sequences bytea[];
    group_keys text[];
    has_new_limits boolean;
begin
    with first as (
        select n.ctid, sum(coalesce(cardinality(n.group_keys), 1)) over earlier as work_before
        from (select n.ctid, n.group_keys from evenkeel._note n where n.queue = queue order by n.news limit 1000) n
        window earlier as (rows between unbounded preceding and 1 preceding)
    ), read as (
        delete from evenkeel._note n
        where n.ctid = any(array(select first.ctid from first where coalesce(first.work_before, 0) < 1000))
        returning n.news, n.sequence, n.group_keys
    )
    select array(select distinct n.sequence from read n where n.sequence is not null), array(select unnest(n.group_keys) from read n),
        (select sum(coalesce(cardinality(n.group_keys), 1)) >= 1000 from read n), exists (select from read n where n.news = 'changed_declaration')
    into sequences, group_keys, has_more, has_new_limits;

    if has_new_limits then
        perform evenkeel._copy_declared_limits(queue);
    end if;
    is_stuck := case when sequences = '{}' then false else evenkeel._advance_sequences(queue, sequences) end;
    if group_keys <> '{}' then
        perform evenkeel._wake_groups(queue, group_keys);
    end if;
    has_more := has_more is true and not is_stuck;
end $$;

-- Has these groups or keys, or with null all of them, looked at again, because what held them may have changed.
create or replace function evenkeel._wake_groups(queue text, group_keys text[]) returns void
language plpgsql as $$
declare
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.name = queue);
begin
    if q.is_resource then
        perform evenkeel._wake_lines(q.id, group_keys);
    elsif group_keys is null then
        update evenkeel._account a set wake_at = null where a.book = q.book and a.vtime is not null and a.has_jobs and a.wake_at is not null;
    else
        update evenkeel._account a set wake_at = null
        where a.ctid = any(array(select s.place from evenkeel._accounts_of(q.book, group_keys) s where s.has_jobs and s.wake_at is not null));
    end if;
end $$;

-- Passes a batch of changes of tiers on to the queues that got their first tier too late to be told, and returns how many it read.
create or replace function evenkeel._forward_notes(batch int) returns int
language plpgsql as $$
declare
    notes int;
    queues text[];
begin
    with read as (
        delete from evenkeel._note n
        where n.ctid = any(array(select open.ctid from evenkeel._note open where open.queue = '' limit batch for update skip locked))
        returning n.group_keys, n.told
    ), forwarded as (
        insert into evenkeel._note (queue, news, group_keys)
        select q.name, 'changed_tier', n.group_keys
        from read n, evenkeel._queue q where cardinality(q.tiers) > 1 and q.name <> all(n.told)
        returning queue
    )
    select (select count(*) from read), array(select distinct f.queue from forwarded f) into notes, queues;
    perform evenkeel._announce(q.name) from unnest(queues) q(name);
    return notes;
end $$;
