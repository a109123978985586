read: yml
