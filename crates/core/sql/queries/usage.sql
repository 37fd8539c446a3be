-- The rows of `usage` from the day $1 to the day $2, of the queue $3, the kind $4 and the group $5. Any of them may be null.
-- The days are listed, so that the rows of one group take a probe for each.
select * from evenkeel.usage u
where u.day = any(array(
        select days.first + generate_series(0, days.last - days.first)
        from (
            select greatest(evenkeel._utc_day($1::timestamptz), evenkeel._first_usage_day()) as first,
                least(evenkeel._utc_day($2::timestamptz), evenkeel._utc_day(now()) + 1) as last
        ) days))
    and ($3::text is null or u.queue = $3) and ($4::text is null or u.kind = $4) and ($5::text is null or u.group_key = $5)
