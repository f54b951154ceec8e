#include <ema_fs/boosting/reset_config.h>

#include <algorithm>

namespace LightGBM::ema_fs {
namespace {

// Config::Set skips empty values.
void ClearEmptyParameters(const StringMap& params, Config* config) {
  const auto clear_if_empty = [&](const char* name, auto* member) {
    if (params.count(name) && params.at(name).empty()) member->clear();
  };
  clear_if_empty("monotone_constraints", &config->monotone_constraints);
  clear_if_empty("interaction_constraints", &config->interaction_constraints);
  clear_if_empty("feature_contri", &config->feature_contri);
  clear_if_empty("cegb_penalty_feature_lazy", &config->cegb_penalty_feature_lazy);
  clear_if_empty("cegb_penalty_feature_coupled", &config->cegb_penalty_feature_coupled);
  clear_if_empty("forcedsplits_filename", &config->forcedsplits_filename);
}

}  // namespace

Config GetResetConfig(const Config& current, const StringMap& params, bool has_validation_data) {
  Config next = current;
  ClearEmptyParameters(params, &next);
  next.Set(params);

#define REJECT_CHANGE(name) \
  if (next.name != current.name) Log::Fatal("Cannot change " #name " during training")
  REJECT_CHANGE(tree_learner);
  REJECT_CHANGE(device_type);
  REJECT_CHANGE(gpu_platform_id);
  REJECT_CHANGE(gpu_device_id);
  REJECT_CHANGE(gpu_use_dp);
  REJECT_CHANGE(machines);
  REJECT_CHANGE(local_listen_port);
  REJECT_CHANGE(time_out);
  REJECT_CHANGE(data_sample_strategy);
  REJECT_CHANGE(bagging_by_query);
  REJECT_CHANGE(boost_from_average);
  REJECT_CHANGE(eval_at);
  REJECT_CHANGE(multi_error_top_k);
  REJECT_CHANGE(auc_mu_weights);
  REJECT_CHANGE(label_gain);
#undef REJECT_CHANGE

  // Values of a metric from before and after the change could not be compared.
  const auto check_metric_parameter = [&](const char* metric, const char* name, bool is_changed) {
    if (!is_changed || !has_validation_data || !std::count(next.metric.begin(), next.metric.end(), metric)) return;
    Log::Fatal("Cannot change %s during training while the validation metric %s depends on it", name, metric);
  };
  check_metric_parameter("quantile", "alpha", next.alpha != current.alpha);
  check_metric_parameter("huber", "alpha", next.alpha != current.alpha);
  check_metric_parameter("fair", "fair_c", next.fair_c != current.fair_c);
  check_metric_parameter("tweedie", "tweedie_variance_power",
                         next.tweedie_variance_power != current.tweedie_variance_power);
  return next;
}

bool HasObjectiveChanged(const Config& current, const Config& next) {
  const auto has_changed = [&](auto... members) { return ((current.*members != next.*members) || ...); };
  return has_changed(&Config::objective, &Config::alpha, &Config::fair_c, &Config::sigmoid, &Config::reg_sqrt,
                     &Config::is_unbalance, &Config::scale_pos_weight, &Config::poisson_max_delta_step,
                     &Config::tweedie_variance_power, &Config::lambdarank_truncation_level, &Config::lambdarank_norm,
                     &Config::lambdarank_position_bias_regularization) ||
         (next.objective == "rank_xendcg" && has_changed(&Config::objective_seed));
}

}  // namespace LightGBM::ema_fs
