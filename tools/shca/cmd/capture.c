// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/args.h"
#include "lib/netlink.h"

#define SOCKET_BUFFER	(32 << 20)
#define SNAPSHOT_LEN	65535

/*
 * The headers of a pcap file, in the writer's byte order. libpcap is not used, because it depends
 * on D-Bus and systemd, which would prevent static linking.
 */
struct pcap_file_header {
	uint32_t magic;
#define PCAP_NANOSECONDS	0xa1b23c4d
	uint16_t major, minor;
	uint32_t reserved[2];
	uint32_t snapshot_len;
	uint32_t link_type;
#define PCAP_ETHERNET		1
#define PCAP_ERF		197
};

struct pcap_packet_header {
	uint32_t seconds, nanoseconds;
	uint32_t captured_len, wire_len;
};

/* InfiniBand packets are stored in Endace ERF records, as ibdump stores them. */
struct erf_record {
	uint64_t time;			/* in 2^-32 seconds; the only little-endian field */
	uint8_t type;
#define ERF_INFINIBAND		21
	uint8_t flags;
#define ERF_VARYING_LENGTH	0x04
	uint16_t record_len;
	uint16_t losses;
	uint16_t wire_len;
	uint8_t packet[8192];
};

struct recorder {
	bool infiniband;
	struct channel channel;
	FILE *file;
	uint64_t packets;
	uint64_t limit;
	int error;			/* errno of the first failed write, or 0 */
};

static sig_atomic_t interrupted;

static void interrupt(int signal)
{
	interrupted = true;
}

static void write_packet(struct recorder *recorder, uint64_t ns, const void *bytes, size_t len)
{
	struct pcap_packet_header header = { ns / SECOND, ns % SECOND };
	static struct erf_record record = { .type = ERF_INFINIBAND, .flags = ERF_VARYING_LENGTH };

	if (recorder->infiniband) {
		len = MIN(len, sizeof(record.packet));
		memcpy(record.packet, bytes, len);
		record.time = htole64(ns / SECOND << 32 | (ns % SECOND << 32) / SECOND);
		record.wire_len = htons(len);
		len += offsetof(struct erf_record, packet);
		record.record_len = htons(len);
		bytes = &record;
	}

	header.captured_len = len;
	header.wire_len = len;
	fwrite(&header, sizeof(header), 1, recorder->file);
	fwrite(bytes, len, 1, recorder->file);
	recorder->packets++;
}

static void record(const struct nlmsghdr *message, void *data)
{
	struct recorder *recorder = data;
	const struct nlattr *attr;
	uint64_t ns = 0;

	if (!recorder->file || recorder->packets == recorder->limit)
		return;

	mnl_attr_for_each(attr, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) == SHCA_A_TIME)
			ns = mnl_attr_get_u64(attr);
		else if (mnl_attr_get_type(attr) == SHCA_A_DATA)
			write_packet(recorder, ns, mnl_attr_get_payload(attr),
				     mnl_attr_get_payload_len(attr));
	}
	if (!recorder->error && ferror(recorder->file))
		recorder->error = errno;
}

static void flush(struct recorder *recorder)
{
	if (fflush(recorder->file) && !recorder->error)
		recorder->error = errno;
}

static bool is_infiniband(const char *device)
{
	json_object *links = try_dump(SHCA_CMD_LINK_GET, device);
	bool infiniband = strchr(device, '/') || has(item_at(links, 0), "lid");

	json_object_put(links);
	return infiniband;
}

/*
 * Records packets until a signal, a write error or the packet limit. Returns false if the device
 * disappeared first.
 */
static bool record_until_done(struct recorder *recorder, const char *device)
{
	while (!interrupted && !recorder->error && recorder->packets < recorder->limit) {
		if (listen_for(&recorder->channel, 0) != ETIMEDOUT)
			continue;

		flush(recorder);
		if (listen_for(&recorder->channel, SECOND) == ETIMEDOUT && !exists(device))
			return false;
	}
	return true;
}

/*
 * Stops the capture and records the packets that are still queued. Returns the number of packets
 * that the kernel dropped, or -1 if that is unknown.
 */
static long long stop(struct recorder *recorder)
{
	struct channel *channel = &recorder->channel;
	json_object *replies = json_object_new_array();
	long long lost = -1;

	/*
	 * The reply to CAPTURE_STOP is lost if the socket is full. Send it once without waiting,
	 * drain the socket, and send it again to get the drop count.
	 */
	start_request(channel, SHCA_CMD_CAPTURE_STOP, NULL);
	mnl_socket_sendto(channel->socket, &channel->request, channel->request.nlmsg_len);
	while (listen_for(channel, 0) != ETIMEDOUT)
		;

	start_request(channel, SHCA_CMD_CAPTURE_STOP, NULL);
	if (!talk(channel, replies))
		lost = number(json_object_array_get_idx(replies, 0), "lost");
	json_object_put(replies);
	return lost;
}

static int start(struct recorder *recorder, const char *device)
{
	struct channel *channel = &recorder->channel;
	int size = SOCKET_BUFFER, fd;

	if (channel_open_shca(channel))
		return complain("%s", channel->cause);

	fd = mnl_socket_get_fd(channel->socket);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	channel->on_event = record;
	channel->data = recorder;

	start_request(channel, SHCA_CMD_CAPTURE_START, device);
	return talk(channel, NULL) ? complain("%s: %s", printable(device), channel->cause) : OK;
}

static int report(const struct recorder *recorder, const char *path, long long lost)
{
	fprintf(stderr, "%ju packets captured, %s dropped\n", (uintmax_t)recorder->packets,
		lost < 0 ? "an unknown number" : format("%lld", lost));

	/* EPIPE is not an error: the reader of a pipe may exit at any time. */
	if (recorder->error && recorder->error != EPIPE)
		return complain("cannot write %s: %s", printable(path), strerror(recorder->error));
	return OK;
}

/*
 * Opens @path and writes the capture to it. Call this only after the kernel has allowed the
 * capture, so that a refusal does not truncate an existing file.
 */
static int write_capture(struct recorder *recorder, const char *device, const char *path)
{
	const struct pcap_file_header header = {
		PCAP_NANOSECONDS, .major = 2, .minor = 4, .snapshot_len = SNAPSHOT_LEN,
		.link_type = recorder->infiniband ? PCAP_ERF : PCAP_ETHERNET,
	};
	struct sigaction action = { .sa_handler = interrupt };
	mode_t mask = umask(077);	/* a capture contains keys and payload */
	long long lost;
	int status;

	recorder->file = strcmp(path, "-") ? fopen(path, "we") : stdout;
	umask(mask);
	if (!recorder->file)
		return complain("%s: %m", printable(path));

	interrupted = false;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	fwrite(&header, sizeof(header), 1, recorder->file);
	fprintf(stderr, "capturing on %s\n", printable(device));

	if (!record_until_done(recorder, device))
		fprintf(stderr, "%s is gone\n", printable(device));
	lost = stop(recorder);
	flush(recorder);
	status = report(recorder, path, lost);
	if (recorder->file != stdout)
		fclose(recorder->file);
	else if (recorder->error)
		_exit(status);
	return status;
}

int capture(struct args *args)
{
	struct recorder recorder = { .limit = UINT64_MAX };
	const char *path = NULL;
	int status;

	take_device(args);
	while (*args->words || !path) {
		if (take_word(args, "-w"))
			path = take(args, "a file, or - for standard output");
		else if (take_word(args, "count"))
			recorder.limit = take_number(args, "a count", 1, UINT32_MAX);
		else
			reject(args, *args->words, "-w FILE%s", *args->words ? " or count" : "");
	}
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		reject(args, path, "a file, as standard output is a terminal");
	if (args->only_check)
		return OK;

	recorder.infiniband = is_infiniband(args->device);
	status = start(&recorder, args->device) ?: write_capture(&recorder, args->device, path);
	channel_close(&recorder.channel);
	return status;
}
