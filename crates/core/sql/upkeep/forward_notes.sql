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
