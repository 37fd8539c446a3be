-- Deletes up to 2,000 finished jobs that are past their queue's retention, and returns how many. This is for
-- installations without a worker, which would do it by itself.
create or replace function evenkeel.purge() returns int
language sql as $$
    select evenkeel._purge_keys(2000), evenkeel._tidy(2000);
    select evenkeel._purge(2000);
$$;
