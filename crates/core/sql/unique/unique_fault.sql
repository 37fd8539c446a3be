-- What is wrong with the arguments that make a job unique, or null. The rules are those of unique.rs.
create or replace function evenkeel._unique_fault(
    unique_key text, unique_until text, unique_for interval, debounce interval, max_wait interval
) returns text
language sql stable as $$
    select case
        when unique_key is null and num_nonnulls(unique_until, unique_for, debounce, max_wait) > 0 then
            'unique_until, unique_for, debounce and max_wait need a unique_key'
        when num_nonnulls(unique_until, unique_for, debounce) > 1 then
            'pass only one of unique_until, unique_for and debounce'
        when unique_until not in ('started', 'finished') then
            format('unique_until is %L, and must be ''started'' or ''finished''', left(unique_until, 100))
        when unique_for < interval '1 millisecond' then
            'unique_for must be at least 1 ms'
        when (debounce is null) <> (max_wait is null) then
            'debounce and max_wait go together: max_wait bounds how long duplicates can put the job off'
        when debounce < interval '1 millisecond' then
            'debounce must be at least 1 ms'
        when max_wait < debounce then
            format('max_wait is %s, and must be at least the debounce of %s', max_wait, debounce)
        else evenkeel._key_fault('unique', unique_key)
    end
$$;
