-- The rows that a group of this tier inherits from, each with its rank. For each setting, the lowest rank that has it wins.
create or replace function evenkeel._inherited_limits(queue_id int, tier text)
returns table (rank int, scope evenkeel._scope, declared boolean, concurrency int, rate evenkeel._rate, weight int, max_waiting int)
language sql stable as $$
    select source.rank + l.declared::int, l.scope, l.declared, l.concurrency, l.rate, l.weight, l.max_waiting
    from (values (1, 'tier'::evenkeel._scope, tier), (3, 'groups', '')) source(rank, scope, name), lateral (
        select * from evenkeel._limit l where l.queue_id = $1 and l.scope = source.scope and l.name = source.name order by l.declared limit 2
    ) l
$$;
