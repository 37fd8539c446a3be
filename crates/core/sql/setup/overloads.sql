-- Defines more signatures for some public functions. It runs after all of them are defined.

-- These functions also take a group's key of any type, such as an integer or a UUID, and `json` in place of `jsonb`.
--
-- An argument of unknown type must still go to the function itself. It prefers `text` to `anyelement`, but neither JSON type to
-- the other. So a variant for `json` also has `varchar` in place of the first `text`, which makes it the second choice.
do $$
declare
    definition text;
begin
    for definition in
        select format(
            'create or replace function evenkeel.%1$I(%2$s) returns %3$s language sql %4$s as $body$ select * from evenkeel.%1$I(%5$s) $body$',
            p.proname, string_agg(concat_ws(' ', quote_ident(a.name), a.new_type, case when a.place > a.key_place then a.default_clause end), ', ' order by a.place),
            pg_get_function_result(p.oid), case p.provolatile when 's' then 'stable' end, string_agg(format('$%s::%s', a.place, a.type), ', ' order by a.place))
        from (values
            ('enqueue', 'payload'), ('publish', 'payload'), ('signal', 'value'), ('hold', null), ('release', null), ('assign_tier', null),
            ('pause', null), ('resume', null), ('change_limits', null), ('explain_group', null)
        ) named(name, json_argument)
        join pg_catalog.pg_proc p on p.proname = named.name
            and p.pronamespace = (select c.relnamespace from pg_catalog.pg_class c where c.oid = 'evenkeel._job_id'::regclass)
            and not p.proargtypes::regtype[] && '{anyelement,json}',
        (values (true, false), (false, true), (true, true)) variant(takes_any_key, takes_json), lateral (
            select a.place, a.name, a.type, 'default ' || pg_get_function_arg_default(p.oid, a.place::int) as default_clause,
                case when takes_any_key then array_position(p.proargnames, 'group_key') else 0 end as key_place,
                case
                    when takes_any_key and a.name = 'group_key' then 'anyelement'
                    when takes_json and a.name = named.json_argument then 'json'
                    when takes_json and a.place = min(a.place) filter (where a.type = 'text'::regtype) over () then 'varchar'
                    else a.type::text
                end as new_type
            from unnest(p.proargtypes::regtype[], p.proargnames) with ordinality a(type, name, place) where a.type is not null
        ) a
        where a.key_place is not null and (named.json_argument is not null or not takes_json)
        group by p.oid, p.proname, p.provolatile, takes_any_key, takes_json
    loop
        execute definition;
    end loop;
end $$;
