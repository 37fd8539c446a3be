-- What is set for one group in particular, if anything.
create or replace function evenkeel._own_limits(queue_id int, group_key text) returns setof evenkeel._limit
language sql stable as $$
    select * from evenkeel._limit l where l.queue_id = $1 and l.scope = 'group' and l.name = $2 limit 1
$$;
