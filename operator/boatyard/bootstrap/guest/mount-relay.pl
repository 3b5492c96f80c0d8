# Stands between sshfs, on standard input and output, and the host's file server, at the socket that is named.
# sshfs gives up its open files when a connection ends, so this one never does: after a sleep it connects again
# and repeats the requests that had no answer. Perl is the one language in a guest that can read SFTP's packets.
use strict;
use Socket qw(AF_UNIX MSG_DONTWAIT SOCK_STREAM pack_sockaddr_un);

my $path = shift;
my ($CHUNK, $MOST_TRIES, $PAUSE, $LOOK_EVERY) = (1 << 18, 300, 0.1, 0.25);
my ($host, $host_inode, %unanswered);
my ($requests, $replies, $unsent, $tries) = ('', '', '', 0);
$SIG{PIPE} = 'IGNORE';

# Takes the whole ones out of a buffer. Each has four bytes of length, one of type and four of id.
sub packets {
    my ($buffer, @packets) = @_;
    while (length($$buffer) >= 4) {
        my $size = 4 + unpack 'N', $$buffer;
        last if length($$buffer) < $size;
        push @packets, substr $$buffer, 0, $size, '';
    }
    return @packets;
}

sub answer {
    delete $unanswered{ substr $_, 5, 4 } for @_;
    my $text = join '', @_;
    substr $text, 0, syswrite(STDOUT, $text) // exit(), '' while length $text;
    $tries = 0;
}

sub hang_up {
    ($host, $replies) = (undef, '');
    $unsent = join '', @unanswered{ sort keys %unanswered };
}

# Tries are counted, and not seconds, because the clock leaps when the guest wakes.
sub reconnect {
    select undef, undef, undef, $PAUSE if $tries++;
    if ($tries > $MOST_TRIES) {
        my ($status, $connection_lost) = (101, 7);
        answer(map { pack 'N C a4 N3', 17, $status, $_, $connection_lost, 0, 0 } keys %unanswered);
        return hang_up();
    }
    $host_inode = (stat $path)[1];
    socket $host, AF_UNIX, SOCK_STREAM, 0 or die;
    connect $host, pack_sockaddr_un($path) or undef $host;
}

while (1) {
    reconnect() if %unanswered && !$host;
    my ($readable, $writable) = ('', '');
    if ($host) {
        substr $unsent, 0, send($host, $unsent, MSG_DONTWAIT) // 0, '' if length $unsent;
        vec($readable, fileno $host, 1) = 1;
        vec($writable, fileno $host, 1) = 1 if length $unsent;
    }
    vec($readable, 0, 1) = 1 if length($unsent) < $CHUNK;
    if (select($readable, $writable, undef, !%unanswered ? undef : $host ? $LOOK_EVERY : 0) <= 0) {
        # A guest that was saved before it heard of the connection's end sees only that there is a newer one.
        hang_up() if $host && (stat $path)[1] != $host_inode;
        next;
    }
    if ($host && vec $readable, fileno $host, 1) {
        sysread($host, $replies, $CHUNK, length $replies) ? answer(packets(\$replies)) : hang_up();
    }
    if (vec $readable, 0, 1) {
        sysread STDIN, $requests, $CHUNK, length $requests or exit;
        $unsent .= $unanswered{ substr $_, 5, 4 } = $_ for packets(\$requests);
    }
}
