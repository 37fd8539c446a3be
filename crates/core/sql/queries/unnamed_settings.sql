-- The declared settings of queues that no live worker names.
select coalesce(json_agg(d order by d.queue, d.scope, d.name, d.field), '[]')::text from evenkeel._declared d
where d.scope <> 'kind' and evenkeel._live_declarer(d.queue, d.scope, d.name, d.field) is null
