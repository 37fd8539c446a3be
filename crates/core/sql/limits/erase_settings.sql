-- Deletes all that is kept of a group in one queue, but its jobs.
create or replace function evenkeel._erase_settings(queue text, group_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
    book bigint := (select q.book from evenkeel._queue q where q.id = queue_id);
begin
    perform evenkeel._set_limits(queue, 'group', group_key, '{"concurrency": null, "rate": null, "weight": null, "paused": null, "max_waiting": null}');
    delete from evenkeel._bucket b where b.queue_id = queue_id and b.group_key = group_key;

    update evenkeel._mail m set
        arrivals = array(select l from unnest(m.arrivals) l where l.group_key <> group_key or exists (select from evenkeel._first_in(l.lane))),
        receipts = array(select j from unnest(m.receipts) j where j.group_key <> group_key)
    where m.queue = queue and evenkeel._is_mail_of(m, group_key);
    perform evenkeel._close_dry_accounts(book,
        array(select a.place from evenkeel._accounts_of(book, array[group_key]) a),
        array(select f.ctid from evenkeel._flow f where f.book = book and f.group_key = group_key));
    delete from evenkeel._account a where a.book = book and a.group_key = group_key and a.has_jobs::int = 0;
    -- A group that still has jobs begins anew in the ring.
    update evenkeel._account a set vtime = null, mean = null, weight = 1, wake_at = null where a.book = book and a.group_key = group_key;
    perform evenkeel._delete_idle_waiters(array(select w.ctid from evenkeel._waiter w where w.group_key = group_key));
end $$;
call evenkeel._pin_plans('evenkeel._erase_settings');

create or replace function evenkeel._is_mail_of(mail evenkeel._mail, group_key text) returns boolean
language sql stable as $$
    select $2 in (select l.group_key from unnest(mail.arrivals) l union all select j.group_key from unnest(mail.receipts) j)
$$;
