//! The public functions and views, from the catalog. Each argument and column has a line, so growth only adds lines.

use evenkeel_tests::{Fixture, surface};

const LINES: &str = r#"
    with schema as (
        select relnamespace as oid from pg_class where oid = 'evenkeel.jobs'::regclass
    ), all_functions as (
        select p.*, t.typrelid, p.proargtypes::oid[] && '{anyelement,json}'::regtype[]::oid[] as is_overload
        from pg_proc p join pg_type t on t.oid = p.prorettype
        where p.pronamespace = (table schema) and not starts_with(p.proname, '_')
    ), functions as (
        select * from all_functions where not is_overload
    ), columns as (
        select attrelid, attnum, format('column %s %s', attname, format_type(atttypid, atttypmod)) as line
        from pg_attribute where attnum > 0 and not attisdropped
    ), lines(object, part, place, line) as (
        select 'function ' || proname, 0, 0, concat(
            case provolatile when 'v' then 'volatile' else 'stable' end,
            ', returns ', case when proretset then 'rows' else format_type(prorettype, null) end)
        from functions
        union all
        select 'function ' || proname, 1, a.place, concat(
            case a.mode when 't' then 'column ' else 'argument ' end, a.name, ' ', format_type(a.type, null),
            ' default ' || pg_get_function_arg_default(oid, a.place::int))
        from functions,
            unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes) with ordinality a(type, name, mode, place)
        union all
        select 'function ' || proname, 2, attnum, line from functions join columns on attrelid = typrelid
        union all
        select 'function ' || proname, 3, 0, 'also takes ' || (
            select string_agg(format('%s %s', a.name, a.type), ' with ' order by a.name)
            from unnest(proargtypes::regtype[], proargnames) a(type, name) where a.type = any('{anyelement,json}'::regtype[]))
        from all_functions where is_overload
        union all
        select case relkind when 'v' then 'view ' else 'relation ' end || relname, 0, attnum, line
        from pg_class join columns on attrelid = oid
        where relnamespace = (table schema) and not starts_with(relname, '_')
    )
    select string_agg(format(E'%s: %s\n', object, line), '' order by object collate "C", part, place, line collate "C") from lines"#;

#[tokio::test]
async fn the_public_sql_is_as_recorded() {
    surface::compare("sql.txt", &Fixture::new().await.value::<String>(LINES).await);
}
