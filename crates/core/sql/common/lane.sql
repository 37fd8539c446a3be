-- A lane is one group's part of a stream. Lanes sort by stream and then by key. They are one value,
-- because an index scan compares every entry to the end of its page, column by column.
create or replace function evenkeel._lane(stream bytea, group_key text) returns bytea
language sql stable as $$
    select stream || convert_to(group_key, 'UTF8')
$$;
