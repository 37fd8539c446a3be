-- How long the queue keeps the finished jobs of each state.
create or replace function evenkeel._retention(queue text) returns table (state evenkeel._final_state, keep interval)
language sql stable as $$
    select usual.state::evenkeel._final_state, coalesce((
        select make_interval(secs => d.value::float8) from evenkeel._declared d
        where (d.queue, d.scope, d.name, d.field) = ($1, 'retention', '', usual.state)
    ), usual.keep)
    from (values ('succeeded', interval '24 hours'), ('dead', '30 days'), ('cancelled', '30 days')) usual(state, keep)
$$;
