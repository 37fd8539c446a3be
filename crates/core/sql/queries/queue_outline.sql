-- Those columns of the view `queues`, for the queue $1, that take no counting of jobs.
select to_json(outline)::text from (
    select q.paused as is_paused, n.workers, whole.*, quota.*, each.*
    from evenkeel._queues_in_use() n, evenkeel._queue_row(n.name) q, evenkeel._limits_of(q.id, true, null, null) whole,
        evenkeel._quota_of(q.id, null, null) quota, evenkeel._limits_of(q.id, false, null, null) each(
            group_concurrency, group_concurrency_source, declared_group_concurrency, group_rate, group_rate_source, declared_group_rate)
    where n.name = $1
) outline
