# Prints one line of JSON about a run: its errors, and the resources that failed or were not in
# sync. A whole report can be many megabytes, and a run that could not compile leaves none.
require 'json'
require 'yaml'

status, records = ARGV
read = ->(name) { File.file?(path = File.join(records, name)) ? File.read(path, encoding: 'UTF-8').scrub : '' }

# As Puppet writes it in its messages.
def location(item)
  parts = { 'file' => item['file'], 'line' => item['line'], 'column' => item['pos'] }.compact
  "(#{parts.map { |part| part.join(': ') }.join(', ')})" if item['file']
end

logs = read.call('log.jsonl').lines.map { |line| JSON.parse(line) }
errors = logs.select { |log| %w[err alert emerg crit].include?(log['level']) }.map do |log|
  [log['message'], (location(log) unless log['message'].include?('(file: '))].compact.join(' ')
end

untagged = read.call('report.yaml').sub(/\A--- !\S+/, '---')
report = YAML.safe_load(untagged, permitted_classes: [Symbol, Time], aliases: true) || {}
# Were it taken for an empty one, nothing would ever seem to have drifted.
if report.empty? && %w[0 2].include?(status)
  status = 1
  errors << 'it wrote no report'
end
resources = report.fetch('resource_statuses', {}).filter_map do |name, resource|
  failed = resource['failed'] || resource['failed_to_restart']
  next unless failed || resource['out_of_sync']

  events = resource['events']
  {
    name: name,
    location: location(resource),
    failed: failed == true,
    cause: events.find { |event| event['status'] == 'failure' }&.fetch('message')&.scrub,
    properties: events.filter_map { |event| event['property'] }.uniq
  }
end

puts JSON.generate(status: status.to_i, errors: errors, resources: resources)
