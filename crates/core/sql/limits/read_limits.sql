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
        coalesce((array_agg(evenkeel._limit_source(l.scope, l.declared)) filter (where l.concurrency is not null))[1], 'default'),
        nullif((array_agg(l.concurrency) filter (where l.concurrency is not null and l.declared))[1], 2147483647),
        to_jsonb(evenkeel._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null))[1])),
        coalesce((array_agg(evenkeel._limit_source(l.scope, l.declared)) filter (where l.rate is not null))[1], 'default'),
        to_jsonb(evenkeel._unless_unlimited((array_agg(l.rate) filter (where l.rate is not null and l.declared))[1])),
        coalesce((array_agg(l.weight) filter (where l.weight is not null))[1], 1),
        coalesce((array_agg(evenkeel._limit_source(l.scope, l.declared)) filter (where l.weight is not null))[1], 'default'),
        coalesce((array_agg(l.weight) filter (where l.weight is not null and l.declared))[1], 1)
    from evenkeel._limits_by_rank($1, $2, $3, $4) l
$$;

-- The same for a group's quota, which only an enqueue goes by.
create or replace function evenkeel._quota_of(queue_id int, tier text, group_key text)
returns table (max_waiting int, max_waiting_source text, declared_max_waiting int)
language sql stable as $$
    select nullif((array_agg(l.max_waiting))[1], 2147483647), coalesce((array_agg(evenkeel._limit_source(l.scope, l.declared)))[1], 'default'),
        nullif((array_agg(l.max_waiting) filter (where l.declared))[1], 2147483647)
    from evenkeel._limits_by_rank($1, false, $2, $3) l where l.max_waiting is not null
$$;

-- The rows of _limit that apply, with the narrowest scope first, and a live row before a declared one. For each setting, the first that has it wins.
create or replace function evenkeel._limits_by_rank(queue_id int, is_whole_queue boolean, tier text, group_key text) returns setof evenkeel._limit
language sql stable as $$
    select * from (
        select * from evenkeel._own_limits($1, $4)
        union all
        select l.* from (values ('tier'::evenkeel._scope, tier), ('groups', '')) source(scope, name), lateral (
            select * from evenkeel._limit l where l.queue_id = $1 and l.scope = source.scope and l.name = source.name order by l.declared limit 2
        ) l where not is_whole_queue
        union all
        select * from evenkeel._limit l where is_whole_queue and l.queue_id = $1 and l.scope = 'queue'
    ) l
    -- The type lists the scopes from the widest to the narrowest.
    order by l.scope desc, l.declared
$$;

-- What the views call the place of such a row.
create or replace function evenkeel._limit_source(scope evenkeel._scope, declared boolean) returns text
language sql stable as $$
    select concat(case when declared then 'declared_' end, case when scope = 'groups' then 'queue' else scope end)
$$;

-- What is set for one group in particular, if anything.
create or replace function evenkeel._own_limits(queue_id int, group_key text) returns setof evenkeel._limit
language sql stable as $$
    select * from evenkeel._limit l where l.queue_id = $1 and l.scope = 'group' and l.name = $2 limit 1
$$;

-- The rate, or null if it is unlimited.
create or replace function evenkeel._unless_unlimited(rate evenkeel._rate) returns evenkeel._rate
language sql immutable as $$
    select case when rate.claims < 2147483647 then rate end
$$;
