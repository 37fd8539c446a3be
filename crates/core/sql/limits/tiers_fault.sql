-- What is wrong with the number of tiers that a queue has limits for, or null.
create or replace function evenkeel._tiers_fault(queue text) returns text
language sql stable as $$
    select format(
        '%s would have limits for %s tiers, and the limit is 100. Clear or forget those that are no longer used',
        evenkeel._owner_in_words($1), count(*))
    from (
        select l.name from evenkeel._queue q join evenkeel._limit l on l.queue_id = q.id
        where q.name = $1 and l.scope = 'tier' and not l.declared
        union select d.name from evenkeel._declared d where d.queue = $1 and d.scope = 'tier'
    ) tiers
    having count(*) > 100
$$;
