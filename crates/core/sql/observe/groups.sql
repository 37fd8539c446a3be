-- A page of the groups that have an unfinished job, a setting or a snooze in this queue, in the byte order of their keys.
create or replace function evenkeel.groups(
    queue text, prefix text default '', after text default null, page_size int default 100
) returns setof evenkeel._group_info
language plpgsql stable as $$
begin
    if queue is null then
        raise invalid_parameter_value using message = 'cannot list groups: the queue is null';
    elsif page_size is null or page_size not between 1 and 1000 then
        raise invalid_parameter_value using message = format(
            'a page holds 1 to 1000 groups, not %s', coalesce(page_size::text, 'null'));
    end if;
    return query select * from evenkeel._group_infos(
        queue, nullif(evenkeel._group_keys(queue collate "default", coalesce(prefix, ''), after, page_size), '{}'));
end $$;
