-- A unique key within its kind and group. These sort as the three texts do, byte by byte, which keyed.rs relies on.
create or replace function evenkeel._scoped_key(kind text, group_key text, unique_key text) returns bytea
language sql stable as $$
    select convert_to(kind, 'UTF8') || decode('00', 'hex') || convert_to(group_key, 'UTF8') || decode('00', 'hex')
        || convert_to(unique_key, 'UTF8')
$$;
