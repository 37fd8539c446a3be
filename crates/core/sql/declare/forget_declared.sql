-- Removes a declared setting and returns its value, if it has one. One that a live worker names is refused.
create or replace function evenkeel._forget_declared(queue text, scope text, name text, field text) returns jsonb
language plpgsql as $$
#variable_conflict use_variable
declare
    place jsonb := jsonb_build_object('queue', queue, 'scope', scope, 'name', name, 'field', field);
    old_value jsonb;
begin
    if not exists (select from evenkeel._declared d where (d.queue, d.scope, d.name, d.field) = (queue, scope, name, field)) then
        return null;
    end if;
    perform evenkeel._lock_limits(queue);
    perform evenkeel._lock_declarers();
    perform evenkeel._refuse('forget a declared setting', 'the live worker '
        || to_json(evenkeel._live_declarer(queue, scope, name, field)) || ' names it. Take it out of that worker''s code');

    -- A worker that has crashed would bring it back, until it is rescued.
    update evenkeel._declarer d
    set settings = (select coalesce(jsonb_agg(s), '[]') from jsonb_array_elements(d.settings) s where not s @> place)
    where d.settings @> jsonb_build_array(place);
    delete from evenkeel._declared d where (d.queue, d.scope, d.name, d.field) = (queue, scope, name, field)
    returning d.value into old_value;
    perform evenkeel._copy_declared_limits(queue);
    return old_value;
end $$;
call evenkeel._pin_plans('evenkeel._forget_declared');

-- The name of a worker that holds its lease and names this setting, if there is one.
create or replace function evenkeel._live_declarer(queue text, scope text, name text, field text) returns text
language sql stable as $$
    select w.name from evenkeel._declarer d join evenkeel._worker w on w.id = d.worker_id
    where evenkeel._holds_lease(w, now())
        and d.settings @> jsonb_build_array(jsonb_build_object('queue', $1, 'scope', $2, 'name', $3, 'field', $4))
    limit 1
$$;
