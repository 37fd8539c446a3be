-- Works out which limits apply to a queue or a group, and where each comes from.

-- The limits of a whole queue, or else of a group with this tier and key, either of which may be null. Each comes with
-- its source, and with what would hold if no operator had set anything. A null limit or rate is unlimited.
create or replace function evenkeel._limits_of(queue_id int, is_whole_queue boolean, tier text, group_key text)
returns table (
    concurrency int, concurrency_source text, declared_concurrency int,
    rate jsonb, rate_source text, declared_rate jsonb,
    weight int, weight_source text, declared_weight int
)
language sql stable as $$
    select
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null))[1], 2147483647),
        coalesce((array_agg(l.source) filter (where l.concurrency is not null))[1], 'default'),
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null and l.declared))[1], 2147483647),
        to_jsonb(evenkeel._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null))[1])),
        coalesce((array_agg(l.source) filter (where l.rate is not null))[1], 'default'),
        to_jsonb(evenkeel._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null and l.declared))[1])),
        coalesce((array_agg(l.weight) filter (where l.weight is not null))[1], 1),
        coalesce((array_agg(l.source) filter (where l.weight is not null))[1], 'default'),
        coalesce((array_agg(l.weight) filter (where l.weight is not null and l.declared))[1], 1)
    from evenkeel._limits_by_rank($1, $2, $3, $4) l
$$;

-- The same for a group's quota, which only an enqueue goes by.
create or replace function evenkeel._quota_of(queue_id int, tier text, group_key text)
returns table (max_waiting int, max_waiting_source text, declared_max_waiting int)
language sql stable as $$
    select nullif((array_agg(l.max_waiting))[1], 2147483647), coalesce((array_agg(l.source))[1], 'default'),
        nullif((array_agg(l.max_waiting) filter (where l.declared))[1], 2147483647)
    from evenkeel._limits_by_rank($1, false, $2, $3) l where l.max_waiting is not null
$$;

-- The rows of _limit that apply. For each setting, the first that has it wins.
create or replace function evenkeel._limits_by_rank(queue_id int, is_whole_queue boolean, tier text, group_key text)
returns table (source text, declared boolean, concurrency int, rate evenkeel._rate, weight int, max_waiting int)
language sql stable as $$
    select concat(case when l.declared then 'declared_' end, case when l.scope = 'groups' then 'queue' else l.scope end),
        l.declared, l.concurrency, l.rate, l.weight, l.max_waiting
    from (
        select 0 as rank, l.scope, l.declared, l.concurrency, l.rate, l.weight, l.max_waiting from evenkeel._own_limits($1, $4) l
        union all
        select * from evenkeel._inherited_limits($1, $3) where not is_whole_queue
        union all
        select l.declared::int, l.scope, l.declared, l.concurrency, l.rate, l.weight, l.max_waiting
        from evenkeel._limit l where is_whole_queue and l.queue_id = $1 and l.scope = 'queue'
    ) l
    order by l.rank
$$;

-- What is set for one group in particular, if anything.
create or replace function evenkeel._own_limits(queue_id int, group_key text) returns setof evenkeel._limit
language sql stable as $$
    select * from evenkeel._limit l where l.queue_id = $1 and l.scope = 'group' and l.name = $2 limit 1
$$;

-- The rows that a group of this tier inherits from, each with its rank. For each setting, the lowest rank that has it wins.
create or replace function evenkeel._inherited_limits(queue_id int, tier text)
returns table (rank int, scope evenkeel._scope, declared boolean, concurrency int, rate evenkeel._rate, weight int, max_waiting int)
language sql stable as $$
    select source.rank + l.declared::int, l.scope, l.declared, l.concurrency, l.rate, l.weight, l.max_waiting
    from (values (1, 'tier'::evenkeel._scope, tier), (3, 'groups', '')) source(rank, scope, name), lateral (
        select * from evenkeel._limit l where l.queue_id = $1 and l.scope = source.scope and l.name = source.name order by l.declared limit 2
    ) l
$$;

-- The rate, or null if it is unlimited.
create or replace function evenkeel._unless_unlimited(rate evenkeel._rate) returns evenkeel._rate
language sql immutable as $$
    select case when rate.claims < 2147483647 then rate end
$$;
