-- Makes this transaction's commit wait for the disk, and leaves any stronger setting alone.
create or replace function evenkeel._commit_durably() returns text
language sql as $$
    select case when current_setting('synchronous_commit') = 'off'
        then set_config('synchronous_commit', 'on', true) end
$$;
